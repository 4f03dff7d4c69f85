"""Tables whose URL column is fetched, so that each row gets its page's content."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any, Unpack

import acrawl
from acrawl.apps.tables.columns import MAX_LINKS, MAX_TEXT, Columns
from acrawl.apps.tables.results import Results, seeds_of, table_config
from acrawl.apps.tables.table import from_records
from acrawl.base.config import Config
from acrawl.base.errors import InputError
from acrawl.base.options import Options

__all__ = ["read"]


async def read(
    rows: Iterable[Mapping[str, Any] | str],
    config: Config | None = None,
    *,
    url_column: str | None = None,
    max_text: int = MAX_TEXT,
    max_links: int = MAX_LINKS,
    links: bool = True,
    meta: bool = True,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """Fetch each row's URL, and return copies of the rows, in order, with `page_*` keys added.

    A string stands for `{"url": string}`. A row that could not be read has the reason in
    `page_error`.
    """
    if isinstance(rows, str | bytes | Mapping) or hasattr(rows, "columns"):
        raise InputError("rows is a list of dicts. For a DataFrame, pass df.to_dict('records').")
    config = table_config((config or Config()).replace(**options), meta)
    columns = Columns(config, links, max_text, max_links)
    table = from_records(rows, url_column)
    names = columns.names(table.heading)
    with closing(Results(columns)) as results:
        async with acrawl.crawl(seeds_of(table.urls()), config) as pages:
            await results.collect(pages)
        return [
            {**(row.record or {}), **dict(zip(names, results.cells(row.url or ""), strict=True))}
            for row in table.rows()
        ]
