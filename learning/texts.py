"""Reading what the user wrote: a file or an example that comes with the package, and the names in it."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from touchline.core.errors import InputError


def read_text(path: str | Path, what: str, shipped: Mapping[str, Path], most: int, choices: str) -> str:
    """The text of a file or, if there is no file of that name, of a shipped one.

    It reads one character more than `most`, so that a parser can refuse a longer file.
    """
    try:
        found = Path(path) if Path(path).is_file() else shipped.get(str(path), Path(path))
        with found.open(encoding="utf-8-sig") as file:
            return file.read(most + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Give a file, or {choices}.") from None


def is_advice_text(given: str | Path) -> bool:
    """Whether a string is advice itself, and not a file's name: it has several lines, or the marks of a statement."""
    if not isinstance(given, str) or given.endswith(".advice") or os.path.isfile(given):
        return False
    return bool(re.search(r"[\n<>=≤≥]|:-|\bprefer\s", given, re.IGNORECASE))


def parse_toml(text: str, name: str, example: str) -> dict[str, Any]:
    """A mistake's message shows its line, in which a character that looks like another is spelt out."""
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = ", in " + repr(text.split("\n")[int(at[1]) - 1][:200]) if at else ""
        raise InputError(
            f"{name} is not valid TOML: {error}{line}. Give each name once, and use straight quotes, as in {example}."
        ) from None


def spelling(word: str, *names: Collection[str]) -> str:
    """The name that a word spells in any letter case, or the word as it is if none does. An exact spelling wins."""
    if any(word in some for some in names):
        return word
    fits = sorted({name for some in names for name in some if name.casefold() == word.casefold()})
    if len(fits) > 1:
        either = " or ".join(map(repr, fits))
        raise InputError(f"'{word}' could be {either}, which differ only in letter case. Write one of them exactly.")
    return fits[0] if fits else word
