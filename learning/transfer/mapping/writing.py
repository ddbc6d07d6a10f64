"""A mapping as TOML that a person can read and edit, and that `parse_mapping` reads back the same."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from touchline.core.task import Task, Term
from touchline.learning.names import Names, all_objects
from touchline.learning.transfer.mapping.views import Reading, View, following

_GUIDE = """\
# The source's names are on the left, and what stands for them in the target is on the right.
# A feature that is not listed follows its objects. List it to give it another feature, a number,
# or { feature = "...", scale = 1, shift = 0 }. An action that is not listed is not transferred."""


def to_toml(source: Task, target: Task, views: Sequence[View]) -> str:
    ours, theirs = Names(source), Names(target)
    lines = [_GUIDE, f"source = {_text(source.name)}", f"target = {_text(target.name)}"]
    first_objects: Mapping[str, str] = {}
    first_readings: Mapping[Term, Reading] = {}
    for number, view in enumerate(views):
        prefix = "also." if number else ""
        if number:
            lines += ["", "[[also]]"]
        if view.weight != 1:
            lines.append(f"weight = {_number(view.weight)}")

        objects = _objects_to_state(view, first_objects, ours, theirs, every_plain=not number)
        readings, implied = {}, []
        for name, reading in zip(ours.features, view.readings, strict=True):
            # Where there are no objects to follow, a reader wants to see every feature.
            unstated = first_readings.get(name) or following(name, view.objects, theirs)
            if reading != unstated or not (number or ours.objects):
                readings[name] = reading
            elif not number:
                implied.append(f"# {_entry(name, _reading(reading, target))}")
        actions: dict[str, list[str]] = {}
        for i, j in view.actions:
            actions.setdefault(source.actions[i], []).append(_text(target.actions[j]))

        lines += _table(f"{prefix}objects", [_entry(name, _text(other)) for name, other in objects.items()])
        lines += _table(
            f"{prefix}features",
            [_entry(name, _reading(reading, target)) for name, reading in readings.items()]
            + (["# These follow from the objects:", *implied] if implied else []),
        )
        lines += _table(
            f"{prefix}actions",
            [_entry(name, to[0] if len(to) == 1 else f"[{', '.join(to)}]") for name, to in actions.items()],
        )
        if not number:
            first_objects, first_readings = objects, readings
    return "\n".join(lines) + "\n"


def _objects_to_state(
    view: View, inherited: Mapping[str, str], source: Names, target: Names, every_plain: bool
) -> dict[str, str]:
    unstated = all_objects(inherited, source, target)
    plain = {name: other for name, other in view.objects.items() if not Term.of(name).objects}
    stated = {name: other for name, other in plain.items() if every_plain or other != unstated.get(name)}
    unstated = all_objects({**inherited, **stated}, source, target)
    return stated | {name: other for name, other in view.objects.items() if other != unstated.get(name)}


def _table(name: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield from [f"[{name}]", *entries] if "." in name else ["", f"[{name}]", *entries]


def _entry(name: str, value: str) -> str:
    return f"{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _text(name)} = {value}"


def _reading(reading: Reading, target: Task) -> str:
    if not reading.scale:
        return _number(reading.shift)
    name = _text(target.features[reading.feature].name)
    changes = [f"scale = {_number(reading.scale)}"] * (reading.scale != 1)
    changes += [f"shift = {_number(reading.shift)}"] * (reading.shift != 0)
    return f"{{ feature = {name}, {', '.join(changes)} }}" if changes else name


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
