"""What a crawl keeps on disk: its file, the previous crawl and the response cache."""
