"""What a crawl says about a site."""
