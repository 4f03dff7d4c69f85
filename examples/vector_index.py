"""Crawl a site into a vector index in DuckDB, and search it. Needs: pip install duckdb

    python examples/vector_index.py https://example.com "how do I install it"

Run it again and only what changed is embedded. With `--model nomic-embed-text`, the vectors come
from an OpenAI-compatible server, by default Ollama. Without, they are hashed word counts, which
need no model and match words rather than meaning.
"""

import argparse
import asyncio
import json
import math
import re
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path

import duckdb

import acrawl
from acrawl.export import changes

TABLE = "CREATE TABLE IF NOT EXISTS chunks (id TEXT, link TEXT, text TEXT, vector FLOAT[])"
SEARCH = """
SELECT list_cosine_similarity(vector, ?::JSON::FLOAT[]) AS score, link, text
FROM chunks ORDER BY score DESC LIMIT 3
"""


def word_counts(text, size=1024):
    vector = [0.0] * size
    for word, count in Counter(re.findall(r"\w+|\S", text.lower())).items():
        vector[zlib.crc32(word.encode()) % size] += 1 + math.log(count)
    return vector


def embed(texts, args):
    if not (args.model and texts):
        return [word_counts(text) for text in texts]
    from openai import OpenAI

    with OpenAI(base_url=args.llm_url, api_key="unused") as client:
        answer = client.embeddings.create(model=args.model, input=texts, encoding_format="float")
    return [item.embedding for item in answer.data]


async def crawl(args, new, old):
    async with acrawl.crawl(
        [args.url],
        extract=["sections"],
        max_pages=args.max_pages,
        since=old if old.exists() else None,
        output=new,
        overwrite=True,
    ) as pages:
        await pages.wait()


def update(db, operations, args):
    done = Counter()
    while batch := list(islice(operations, 64)):
        done.update(chunk["op"] for chunk in batch)
        db.execute("DELETE FROM chunks WHERE id IN ?", [[chunk["id"] for chunk in batch]])
        upserts = [chunk for chunk in batch if chunk["op"] == "upsert"]
        # The headings tell the model what a chunk from the middle of a section is about.
        texts = [" > ".join(chunk["path"]) + "\n" + chunk["text"] for chunk in upserts]
        for chunk, vector in zip(upserts, embed(texts, args), strict=True):
            link = chunk["url"] + (f"#{chunk['anchor']}" if chunk["anchor"] else "")
            # DuckDB takes a vector much faster as JSON than as a Python list.
            row = [chunk["id"], link, chunk["text"], json.dumps(vector)]
            db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?::JSON::FLOAT[])", row)
    print(f"{done['upsert']} chunks embedded, {done['delete']} deleted")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("url")
    parser.add_argument("question", nargs="?")
    parser.add_argument("--folder", type=Path, default=Path("site-index"))
    parser.add_argument("--max-pages", type=int, default=200)
    parser.add_argument("--model", help="an embedding model; keep to one for each folder")
    parser.add_argument("--llm-url", default="http://localhost:11434/v1")
    args = parser.parse_args()

    args.folder.mkdir(exist_ok=True)
    new, old = args.folder / "new.jsonl", args.folder / "indexed.jsonl"
    asyncio.run(crawl(args, new, old))
    with duckdb.connect(args.folder / "index.duckdb") as db:
        db.execute(TABLE).begin()
        indexed = acrawl.load(old) if old.exists() else []
        update(db, changes(acrawl.load(new), indexed, chunk_size=1000), args)
        db.commit()
        new.replace(old)
        if args.question:
            vector = json.dumps(embed([args.question], args)[0])
            for score, link, text in db.execute(SEARCH, [vector]).fetchall():
                print(f"{score:.2f} {link}\n     {text[:100]!r}")


if __name__ == "__main__":
    main()
