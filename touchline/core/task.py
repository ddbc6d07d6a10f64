"""What a learner knows of a task: names and ranges, with no soccer in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property


class Term(str):
    """A name that knows its structure: `Term("pass", "a1")` equals "pass(a1)", and an object is a term too."""

    predicate: str
    objects: tuple["Term", ...]

    def __new__(cls, predicate: str, *objects: str) -> "Term":
        term = super().__new__(cls, f"{predicate}({', '.join(objects)})" if objects else predicate)
        term.predicate, term.objects = str(predicate), tuple(map(cls.of, objects))
        return term

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.predicate, *self.objects

    @classmethod
    def of(cls, name: str) -> "Term":
        """The term that a name spells. A name that is not of the form `f(a, g(b))` is a constant."""
        if isinstance(name, Term):
            return name
        predicate, _, rest = name.partition("(")
        objects, depth = [""], 0
        for letter in rest[:-1]:
            depth += (letter == "(") - (letter == ")")
            if letter == "," and not depth:
                objects.append("")
            else:
                objects[-1] += letter
        term = cls(predicate, *map(str.strip, objects)) if rest else cls(name)
        return term if term == name else cls(name)

    def constants(self) -> tuple["Term", ...]:
        """The innermost objects, from left to right. A bare name is its own."""
        return tuple(constant for term in self.objects for constant in term.constants()) if self.objects else (self,)

    def substitute(self, binding: Mapping[str, str]) -> "Term":
        """This term with others in place of some of its parts. The outermost match is replaced."""
        if self in binding:
            return Term.of(binding[self])
        return Term(self.predicate, *(term.substitute(binding) for term in self.objects))


@dataclass(frozen=True)
class Feature:
    """One ground feature, such as `distBetween(a0, a1)`, from the predicate `distBetween(a0, Player)`.

    Values always lie in [low, high].
    """

    name: str
    low: float
    high: float
    predicate: str = ""

    @cached_property
    def term(self) -> Term:
        return Term.of(self.name)


@dataclass(frozen=True)
class Task:
    """A task's features and actions, and the vocabulary in which advice speaks of them."""

    name: str
    features: tuple[Feature, ...]
    actions: tuple[str, ...]
    # Rises whenever the rules or the fixed players change, since scores then stop being comparable.
    version: int = 1
    # What a game's score measures, as an axis label.
    score_name: str = "total reward"
    # Roughly the span of Q-values that good and bad play produce, in units of reward.
    value_range: float = 1.0
    # The constants that a typed variable ranges over: "Teammate" -> ("a1", "a2").
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Ground terms that stand for another: "goal" -> "goalCenter", "oppositePart(goalLeft)" -> "goalRight",
    # "distBetween(a1, a0)" -> "distBetween(a0, a1)".
    synonyms: Mapping[str, str] = field(default_factory=dict)
    # Built-in defined features, written in the advice language.
    definitions: str = ""
