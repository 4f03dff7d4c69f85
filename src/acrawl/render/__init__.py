"""Running pages in Chromium.

The browser has no network. It is handed the document that the crawl fetched. The crawl intercepts
and makes each further request, so that its rate limits, robots.txt and other rules apply to them.
"""
