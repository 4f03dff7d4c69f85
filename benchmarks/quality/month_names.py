"""Write `months.json`: the names of the months in the web's languages, from Unicode's CLDR.

uv run --with babel python -m benchmarks.quality.month_names
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from babel import Locale

import acrawl.content.main

#: Where two of these give one word to different months, the earlier has it by default.
LANGUAGES = """en de de_AT fr es pt it nl pl ru uk cs sk sv da nb fi tr el ro hu bg sr sr_Latn
sl hr bs lt lv et ca gl eu is ga cy sq mk be ka hy az kk uz id ms fil sw af ar ar_SY ar_DZ ar_MA
he fa ur hi bn mr gu pa ta te kn ml ne si th""".split()  # noqa: SIM905


def names(language: str) -> Iterator[tuple[str, int]]:
    months = Locale.parse(language).months
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for month, name in months[context][width].items():
                word = name.lower().removeprefix("de ").removeprefix("d’").rstrip(".")
                if len(word) > 2 and " " not in word and "." not in word:
                    yield word, month


def main() -> None:
    tables: dict[str, dict[str, int]] = defaultdict(dict)
    for language in LANGUAGES:
        for word, month in names(language):
            if tables[""].setdefault(word, month) != month:
                tables[language.partition("_")[0]][word] = month
    text = json.dumps(tables, ensure_ascii=False, separators=(",", ":"))
    Path(acrawl.content.main.__file__).with_name("months.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
