"""Learning, from a site's answers, which of its URLs to read first and which to leave out.

URLs that look alike form a *pattern* (`patterns`). Each page that is read is compared with what its
host has already given (`novelty`), and counts for or against its pattern (`evidence`). `host`
holds back the URLs of patterns that yield little, and in the end samples them and leaves them out.
"""
