"""Learning, from a site's answers, which of its URLs to read first and which to leave out.

URLs that look alike form a *pattern* (`patterns`, `places`). `host` has each page that is read
compared with what its host has already given (`examiner`, `novelty`), and counts it for or against
its pattern (`evidence`). `backlog` holds back the URLs of patterns that yield little, and in the
end samples them and leaves them out. `learners` is what the frontier talks to.
"""
