"""Whether the documents extra is there. It is looked for, since only child processes import it."""

from functools import cache
from importlib.util import find_spec

INSTALL_DOCUMENTS = "pip install 'acrawl[documents]'"


@cache
def has_documents() -> bool:
    return all(map(find_spec, ("anydoc", "pypdfium2")))
