"""Ask questions of a crawl with pandas and with DuckDB. Needs: pip install pandas duckdb

    acrawl run https://example.com -o crawl.jsonl
    python examples/dataframes.py crawl.jsonl

Both read the file as it is, since every line has the same keys.
"""

import sys

import duckdb
import pandas as pd

# Naming the columns saves DuckDB from guessing their types from the first lines.
PAGES = """
CREATE TABLE pages AS FROM read_ndjson(?, columns = {
    url: 'TEXT', status: 'INT', error: 'TEXT', links: 'TEXT[]'
})
"""
MOST_LINKED = """
SELECT url, status, error, count(*) AS linked_from
FROM pages JOIN (SELECT unnest(links) AS url FROM pages) USING (url)
GROUP BY ALL ORDER BY linked_from DESC, url
"""


def with_pandas(crawl):
    pages = pd.read_json(crawl, lines=True)
    outcome = pages["error"].combine_first(pages["skipped"]).astype("string").fillna("ok")
    print("Outcomes", outcome.value_counts().to_string(header=False), sep="\n")
    slowest = pages.sort_values("elapsed_ms", ascending=False).head()
    print("\nSlowest", slowest[["url", "elapsed_ms", "size"]].to_string(index=False), sep="\n")


def with_duckdb(crawl):
    with duckdb.connect() as db:
        db.execute(PAGES, [crawl])
        linked = db.sql(MOST_LINKED)
        print("\nMost linked", linked.limit(5), sep="\n")
        print("Broken", linked.filter("error IS NOT NULL"), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with_pandas(sys.argv[1])
    with_duckdb(sys.argv[1])
