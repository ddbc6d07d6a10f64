"""A mapping's TOML to a `Mapping`, or an error that names the entry at fault."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from touchline.core.errors import InputError
from touchline.core.task import Task, Term
from touchline.learning.advice.parser import MAX_CHARACTERS, MAX_NUMBER
from touchline.learning.advice.syntax import nearest
from touchline.learning.names import MAX_NAME, Names, all_objects, translated
from touchline.learning.texts import parse_toml
from touchline.learning.transfer.mapping.correspondence import Mapping
from touchline.learning.transfer.mapping.views import Reading, View, following, following_actions

MAX_VIEWS = 500
_TABLES = ("objects", "features", "actions", "weight")


def parse_mapping(text: str, source: Task, target: Task, name: str = "the mapping") -> Mapping:
    """The mapping in a text, which messages call `name`. Raises InputError at a mistake."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} has more than {MAX_CHARACTERS:,} characters, the most that a mapping may have.")
    document = parse_toml(text, name, f'"{source.actions[-1]}" = "{target.actions[-1]}"')

    with _within(name):
        _check_keys(document, ("source", "target", *_TABLES, "also"))
        for side, task in (("source", source), ("target", target)):
            if str(document.get(side, task.name)).strip().lower() != task.name.lower():
                raise InputError(
                    f"its {side} is {document[side]}, not {task.name}. Give another mapping, or none to derive one."
                )
        others = document.get("also", [])
        if not isinstance(others, list) or not all(isinstance(other, dict) for other in others):
            raise InputError("each further mapping begins with [[also]], in double brackets.")
        if len(others) >= MAX_VIEWS:
            raise InputError(f"it has {len(others) + 1} mappings, and the most that a file may have is {MAX_VIEWS}.")
        if not document.keys() & {"objects", "features", "actions"}:
            raise InputError("it maps nothing. Give it [objects], [features] or [actions].")

    reader = _Reader(Names(source), Names(target))
    views = [reader.view(document, name)]
    for number, other in enumerate(others, 1):
        where = f"{name}, [[also]] number {number}"
        with _within(where):
            _check_keys(other, _TABLES)
        views.append(reader.view(other, where))
    return Mapping(source, target, tuple(views), name)


class _Reader:
    """Reads a file's mappings in turn. The later ones start from the objects and features that the first states."""

    def __init__(self, source: Names, target: Names) -> None:
        self._source, self._target = source, target
        self._first: tuple[dict[str, str], dict[str, Reading]] | None = None

    def view(self, tables: dict[str, Any], where: str) -> View:
        source, target = self._source, self._target
        stated, readings = (self._first[0].copy(), self._first[1].copy()) if self._first else ({}, {})
        actions: set[tuple[int, int]] = set()
        for name, value, entry in self._entries(tables, "object", source.objects, where):
            with _within(entry):
                stated[name] = _find(value, "object", target.objects, target)
        for name, value, entry in self._entries(tables, "feature", source.features, where):
            with _within(entry):
                readings[name] = self._reading(name, value)
        for name, value, entry in self._entries(tables, "action", source.actions, where):
            with _within(entry):
                for other in value if isinstance(value, list) else [value]:
                    actions.add((source.actions[name], target.actions[_find(other, "action", target.actions, target)]))
        self._first = self._first or (stated, readings)

        objects = all_objects(stated, source, target)
        with _within(where):
            pairs = tuple(sorted(actions)) if "actions" in tables else following_actions(objects, source, target)
            if not pairs:
                example = f'"{source.task.actions[-1]}" = "{target.task.actions[-1]}"'
                raise InputError(f"it maps no action. List some under [actions], as in {example}.")
            if (weight := _number(tables.get("weight", 1), "a weight")) <= 0:
                raise InputError(f"a weight must be above 0, not {weight:g}.")
            every = tuple(readings.get(name) or self._unstated(name, objects) for name in source.features)
        return View(objects, every, pairs, weight)

    def _entries(
        self, tables: dict[str, Any], kind: str, known: Collection[Term], where: str
    ) -> Iterator[tuple[Term, Any, str]]:
        """Each entry of a table: the source's name for its key, its value, and what a message calls it."""
        table = tables.get(f"{kind}s", {})
        if not isinstance(table, dict):
            raise InputError(f"{where}: {kind}s must be a table. Write [{kind}s], then a line for each.")
        seen: dict[str, str] = {}
        for written, value in table.items():
            entry = f'{where}, {kind} "{written[:MAX_NAME]}"'
            with _within(entry):
                if written in ("source", "target", "weight") and written not in known:
                    raise InputError(f"move this line above [{kind}s] and the other tables.")
                name = _find(written, kind, known, self._source)
                if seen.setdefault(name, written) != written:
                    raise InputError(f'it is the same as "{seen[name]}". Keep one of the two.')
            yield name, value, entry

    def _reading(self, name: Term, value: Any) -> Reading:
        target = self._target
        if isinstance(value, str):
            value = {"feature": value}
        if isinstance(value, dict):
            _check_keys(value, ("feature", "scale", "shift"))
            if "feature" not in value:
                raise InputError('say which feature is scaled or shifted, as in { feature = "...", scale = 2 }.')
            index = target.features[_find(value["feature"], "feature", target.features, target)]
            scale, shift = _number(value.get("scale", 1), "a scale"), _number(value.get("shift", 0), "a shift")
            if not scale:
                raise InputError("a scale of 0 leaves only a constant. Give that number alone.")
            return Reading(index, scale, shift)
        constant = _number(value, "anything but a feature's name or { feature, scale, shift }")
        feature = self._source.task.features[self._source.features[name]]
        if not feature.low <= constant <= feature.high:
            raise InputError(f"it is never {constant:g}. Give a value from {feature.low:g} to {feature.high:g}.")
        return Reading.constant(constant)

    def _unstated(self, name: Term, objects: dict[str, str]) -> Reading:
        if reading := following(name, objects, self._target):
            return reading
        middle = Reading.middle(self._source.task.features[self._source.features[name]]).shift
        raise InputError(
            f"nothing stands for '{name}', as {self._target.task.name} has no "
            f"'{translated(name, objects, self._target)}'. Map its objects, or list it under [features] with one of "
            f'the target\'s features or a typical value, as in "{name}" = {middle:g}.'
        )


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _find(written: Any, kind: str, known: Collection[Term], names: Names) -> Term:
    if not isinstance(written, str) or not 0 < len(written) <= MAX_NAME:
        raise InputError(f"{repr(written)[:40]} is not a name. Give one of {names.task.name}'s {kind}s, in quotes.")
    if (name := names.read(written, known)) in known:
        return name
    if kind == "feature" and name.replace(".", "", 1).lstrip("-").isdigit():
        way_out = "Write a constant without quotes."
    elif guess := nearest(name, known, cutoff=0 if len(known) > 15 else 0.5):
        way_out = f"Did you mean '{guess}'?"
    else:
        way_out = f"It has {', '.join(known) or 'none'}."
    raise InputError(f"{names.task.name} has no {kind} '{written}'. {way_out}")


def _check_keys(table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            guess = nearest(key, known)
            way_out = f"Did you mean '{guess}'?" if guess else f"The keys here are {', '.join(known)}."
            raise InputError(f"there is no key '{key[:MAX_NAME]}'. {way_out}")


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= MAX_NUMBER:
        raise InputError(f"{what} must be a number within ±{MAX_NUMBER:g}, not {repr(value)[:40]}.")
    return float(value)
