"""The syntax tree of the advice language. It is the same for every task: no name in it has been looked up."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from typing import NamedTuple, Self

from touchline.core.errors import InputError
from touchline.core.task import Term
from touchline.learning.texts import spelling


class Place(NamedTuple):
    """Where something was written. Lines and columns count from 1."""

    source: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}, column {self.column}"


class AdviceError(InputError):
    """A mistake in advice, and where it is."""

    def __init__(self, at: Place, problem: str) -> None:
        super().__init__(at, problem)
        self.at = at
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.at}: {self.problem}"


def nearest(word: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The name most like `word`, whatever its case, if any is at least `cutoff` alike."""
    folded = {name.lower(): name for name in names}
    # No name is longer than this, and difflib is quadratic.
    matches = get_close_matches(word[:200].lower(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


class Written(Term):
    """A term and where it was written: a constant, variable, feature or action."""

    at: Place
    objects: tuple[Written, ...]

    def __new__(cls, at: Place, predicate: str, *objects: Written) -> Self:
        term = super().__new__(cls, predicate, *objects)
        term.at = at
        return term

    def with_objects(self, objects: Iterable[Written]) -> Written:
        return Written(self.at, self.predicate, *objects)

    def spelled_as(self, *names: Collection[str]) -> Written:
        """With its predicate in the letter case of the one of the names that it spells, if any."""
        try:
            return Written(self.at, spelling(self.predicate, *names), *self.objects)
        except InputError as error:
            raise AdviceError(self.at, str(error)) from None


@dataclass(frozen=True)
class Number:
    at: Place
    value: float


@dataclass(frozen=True)
class Sum:
    """Each part comes with its sign, 1 or -1."""

    at: Place
    parts: tuple[tuple[int, Expression], ...]


@dataclass(frozen=True)
class Product:
    """Each factor comes with its power, 1 or -1."""

    at: Place
    factors: tuple[tuple[int, Expression], ...]


@dataclass(frozen=True)
class Bracket:
    """`[conditions]`: 1 where they hold, else 0."""

    at: Place
    body: Body


Expression = Written | Number | Sum | Product | Bracket


@dataclass(frozen=True)
class Comparison:
    """A chain such as `10 < x < 20`, whose relations are among <, <=, =, >= and >. With none it calls a definition."""

    sides: tuple[Expression, ...]
    relations: tuple[str, ...]


@dataclass(frozen=True)
class Assignment:
    """`Variable is expression`."""

    variable: Written
    value: Expression


Body = tuple[Comparison | Assignment, ...]


@dataclass(frozen=True)
class Group:
    """`the shoot actions`, or with no name `all actions`."""

    at: Place
    predicate: str = ""


Actions = tuple[Written | Group, ...]


@dataclass(frozen=True)
class IfThen:
    """`IF body THEN prefer … over … by beta`, or with nothing in `over`, `IF body THEN Q(…) >= beta`."""

    at: Place
    body: Body
    preferred: Actions
    over: Actions
    beta: float | None


@dataclass(frozen=True)
class Clause:
    """`head :- body.` is a skill if the head is an action, and otherwise defines a feature.

    A skill that is not to be preferred over all actions is written `head over actions :- body.`
    """

    head: Written
    body: Body
    over: Actions = ()

    @property
    def at(self) -> Place:
        return self.head.at


@dataclass(frozen=True)
class Addition:
    """`Add to head: body`, further conditions for a skill."""

    at: Place
    head: Written
    body: Body


Statement = IfThen | Clause | Addition


def walk(node: object) -> Iterator[object]:
    """Any part of the tree and all that is in it, down to the outermost terms."""
    yield node
    if isinstance(node, tuple) or is_dataclass(node):
        for part in node if isinstance(node, tuple) else vars(node).values():
            yield from walk(part)
