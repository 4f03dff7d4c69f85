"""Every use of openpyxl's private names and undocumented functions. A test checks each."""

import zipfile
from typing import Any

from openpyxl.packaging.relationship import get_dependents


def part_of(sheet: Any) -> str:
    """The name of a read-only sheet's XML in the workbook's archive."""
    return str(sheet._worksheet_path)


def link_targets(archive: zipfile.ZipFile, part: str) -> dict[str | None, str]:
    """What a part links to, by the id that it uses for each."""
    folder, _, name = part.rpartition("/")
    path = f"{folder}/_rels/{name}.rels"
    relations = get_dependents(archive, path) if path in archive.namelist() else ()
    return {relation.Id: relation.Target for relation in relations}
