"""Crawling as a user: sending a login form, keeping its session, and keeping login pages out.

All of it stands between a worker and the fetcher, so the scheduler, the cache and the WARC see only
a response that is the page's own. A crawl without credentials loads none of it.
"""
