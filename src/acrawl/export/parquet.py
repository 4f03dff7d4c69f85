"""A crawl as Parquet, with column types that follow from `Page`, whatever the first rows hold."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
from msgspec import inspect

from acrawl.base.errors import needs_extra
from acrawl.base.field_rules import Field
from acrawl.base.page import Page, Record
from acrawl.export.rows import Table

with needs_extra("tables"):
    import pyarrow as pa  # type: ignore[import-untyped]
    import pyarrow.parquet as pq  # type: ignore[import-untyped]

#: The JSON that goes into one row group, which is all that is in memory at a time.
GROUP_BYTES = 8 * 2**20

_SIMPLE = {
    inspect.StrType: pa.string(),
    inspect.LiteralType: pa.string(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    inspect.BoolType: pa.bool_(),
}
_FIELD_TYPES = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}


def write_parquet(table: Table, file: IO[bytes], types: dict[str, Any] | None = None) -> None:
    """`types` are the columns' Arrow types, where the rows are not a crawl's lines."""
    types = types or _page_types()
    schema = pa.schema((name, types.get(name) or pa.string()) for name in table.columns)
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for records in _groups(table.lines):
            columns = [
                _column([r.get(name) for r in records], types.get(name)) for name in schema.names
            ]
            writer.write_table(pa.table(columns, schema=schema))


def field_type(field: Field) -> Any:
    """The Arrow type of an item's field."""
    kind = _FIELD_TYPES.get(field.type, pa.string())
    return pa.list_(kind) if field.all else kind


def _page_types() -> dict[str, Any]:
    page = inspect.type_info(Page)
    assert isinstance(page, inspect.StructType)
    types = {field.name: _arrow_type(field.type) for field in page.fields}
    return types | {"fetched_at": pa.timestamp("us", "UTC")}


def _arrow_type(kind: inspect.Type) -> Any:
    """None for a value of no fixed shape, which is written as JSON."""
    match kind:
        case inspect.UnionType(types=types):
            return next(_arrow_type(t) for t in types if not isinstance(t, inspect.NoneType))
        case inspect.ListType(item_type=item):
            return (inner := _arrow_type(item)) and pa.list_(inner)
        case inspect.DictType(value_type=inspect.StrType()):
            return pa.map_(pa.string(), pa.string())
        case inspect.TypedDictType(fields=fields):
            return pa.struct((field.name, _arrow_type(field.type)) for field in fields)
    return _SIMPLE.get(type(kind))


def _groups(lines: Iterable[bytes]) -> Iterator[list[Record]]:
    group: list[Record] = []
    size = 0
    for line in lines:
        group.append(msgspec.json.decode(line))
        size += len(line)
        if size >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _column(values: list[Any], kind: Any) -> Any:
    if kind is None:
        as_json = [None if value is None else msgspec.json.encode(value) for value in values]
        return pa.array(as_json, pa.string())
    if pa.types.is_temporal(kind):
        return pa.array(values, pa.string()).cast(kind)
    if kind == pa.list_(pa.date32()):
        return pa.array(values, pa.list_(pa.string())).cast(kind)
    if pa.types.is_integer(kind):
        # A server may claim any Content-Length.
        values = [value if value is None or abs(value) < 2**63 else None for value in values]
    return pa.array(values, kind)
