"""When a request may leave: hosts, rates, robots.txt, retries and outages."""
