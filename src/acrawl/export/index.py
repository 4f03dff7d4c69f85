"""Chunks for a search index."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import msgspec

from acrawl.base.errors import OptionError
from acrawl.base.page import Page, Record
from acrawl.content.chunks import chunks_of
from acrawl.export.corpus import Corpus, Job, Rules, article_of
from acrawl.export.store import Line, lines_of, page_store

CHUNK_SIZE = 2000
#: Processes pay for their start from so many bytes of text on, and take so many at a time.
PARALLEL_SIZE = 16 * 2**20
BATCH_SIZE = 2**20

_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True, kw_only=True)
class Chunking(Rules):
    """All that decides what an index holds of a crawl."""

    chunk_size: int = CHUNK_SIZE
    overlap: int = 0

    def __post_init__(self) -> None:
        if self.chunk_size < 1:
            raise OptionError("chunk_size", "must be 1 or more")
        if not 0 <= self.overlap <= (half := self.chunk_size // 2):
            raise OptionError("overlap", f"must be from 0 to half the chunk size ({half})")


def chunks(
    pages: Iterable[Page],
    *,
    chunk_size: int = CHUNK_SIZE,
    overlap: int = 0,
    keep_repeats: bool = False,
    keep_noindex: bool = False,
) -> Iterator[Record]:
    """The chunks of a crawl that has `sections` or `markdown`."""
    how = Chunking(
        chunk_size=chunk_size, overlap=overlap, keep_repeats=keep_repeats, keep_noindex=keep_noindex
    )
    return _chunks(lines_of(pages), how, Counter())


def _chunks(lines: Iterable[Line], how: Chunking, counts: Counter[str]) -> Iterator[Record]:
    with page_store(needs_markdown=True) as store:
        for job in Corpus(store, 0, lines, how, counts).jobs():
            yield from chunks_of_page(job, how, counts)


def chunk_lines(lines: Iterable[Line], how: Chunking, counts: Counter[str]) -> Iterator[bytes]:
    """A crawl's chunks as JSON lines, many at a time. A large crawl's are made on all cores."""
    from acrawl.export.parallel import in_processes

    with page_store(needs_markdown=True) as store:
        batches = _batches(Corpus(store, 0, lines, how, counts).jobs())
        spread = in_processes if store.size >= PARALLEL_SIZE else map
        for text, found in spread(partial(_encode_batch, how), batches):
            counts.update(found)
            if text:
                yield text


def _batches(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += len(job.body) + sum(map(len, job.sources))
        if size >= BATCH_SIZE:
            yield batch
            batch, size = [], 0
    yield batch


def _encode_batch(how: Chunking, jobs: list[Job]) -> tuple[bytes, Counter[str]]:
    counts: Counter[str] = Counter()
    found = [chunk for job in jobs for chunk in chunks_of_page(job, how, counts)]
    counts["chunks"] = len(found)
    return msgspec.json.Encoder().encode_lines(found), counts


def chunks_of_page(job: Job, how: Chunking, counts: Counter[str]) -> Iterator[Record]:
    if (article := article_of(job, counts)) is None:
        return
    # An id names a place, so that an edit changes no id outside its section. Anchors are no
    # part of it: many are numbered through the page.
    under: dict[tuple[str, ...], int] = {}
    for path, anchor, text in chunks_of(article.parts, how.chunk_size, how.overlap):
        number = under[tuple(path)] = under.get(tuple(path), 0) + 1
        yield {
            "id": _digest(_encode([article.url, path, number])),
            "hash": _digest(text.encode()),
            "url": article.url,
            "title": article.title,
            "path": path,
            "anchor": anchor,
            "text": text,
        }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
