"""Running pages in Chromium.

The browser has no network. It is handed the document that the crawl fetched, and whatever it asks
for after that is an errand of the crawl, so that every rule for requests holds for it too.
"""
