"""An arm's `sweep`: the combinations of settings that it stands for."""

import json
from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from touchline.core.errors import InputError
from touchline.experiments.study.file import distinct_names

MAX_COMBINATIONS = 200
# The tables that may be swept, as a file spells them and as a plan does.
_TABLES = {"settings": "settings", "options": "options", "set": "physics"}

Changes = dict[str, dict[str, Any]]


def combinations(arm: str, sweep: Mapping[str, Any]) -> dict[str, Changes]:
    """The name of each arm that a sweep makes, and what it changes in which table."""
    axes = _axes(sweep)
    if (size := prod(map(len, axes.values()))) > MAX_COMBINATIONS:
        raise InputError(f"The sweep has {size:,} combinations. Give at most {MAX_COMBINATIONS}.")
    labels, changes = [], []
    for values in product(*axes.values()) if axes else ():
        words, change = [arm], Changes()
        for (table, name), value in zip(axes, values, strict=True):
            change.setdefault(_TABLES[table], {})[name] = value
            words.append(f"{name}-{_spelt(value)}".replace("--", "-minus-"))
        labels.append("+".join(words))
        changes.append(change)
    return dict(zip(distinct_names(labels), changes, strict=True))


def in_words(changes: Changes) -> str:
    return ", ".join(f"{name} = {_spelt(value)}" for table in changes.values() for name, value in table.items())


def _axes(sweep: Mapping[str, Any]) -> dict[tuple[str, str], list[Any]]:
    flat: dict[str, Any] = {}
    for key, given in sweep.items():  # without quotes, TOML makes a table of a dotted key
        flat |= {f"{key}.{name}": values for name, values in given.items()} if isinstance(given, dict) else {key: given}
    axes = {}
    for key, values in flat.items():
        table, _, name = key.partition(".")
        if table not in _TABLES or not name:
            raise InputError(f'A sweep cannot vary {key!r}. Give "settings.NAME", "options.NAME" or "set.NAME".')
        if not isinstance(values, list) or not values or len(set(map(_spelt, values))) < len(values):
            raise InputError(f"The sweep of {key} must be a list of different values, such as [0.1, 0.3].")
        axes[table, name] = values
    return axes


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
