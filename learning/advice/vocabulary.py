"""What the names in advice mean in one task: its objects, typed variables, features and actions."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, product
from math import prod
from string import digits

from touchline.core.task import Task, Term
from touchline.learning.advice.syntax import AdviceError, Group, Written, nearest

# The object that each variable stands for.
Binding = Mapping[str, str]


class Vocabulary:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.features = {feature.name for feature in task.features}
        aliases = [alias for alias, meaning in task.synonyms.items() if meaning in self.features]
        self.predicates = {Term.of(name).predicate for name in chain(self.features, aliases)}
        self.skills = {Term.of(action).predicate for action in task.actions}
        self._objects = object_words(task)
        # An action is covered by its predicate, and by that one's first word, as `moveAhead` is by `move`.
        self._groups: dict[str, list[str]] = {"": [*task.actions]}
        for action in map(Term.of, task.actions):
            for name in unique((action.predicate, action.first_word)):
                self._groups.setdefault(name, []).append(str(action))

    def nearest_action(self, name: str, cutoff: float) -> str | None:
        return nearest(name, self.skills, cutoff)

    def domain(self, variable: str) -> tuple[str, ...] | None:
        """The objects of the type that a variable's name gives, as in Teammate, Teammate2 and OtherTeammate."""
        name = variable[:-2] + variable[-2:].rstrip(digits)
        return self.task.types.get(name, self.task.types.get(name.removeprefix("Other")))

    def count_bindings(self, variables: Iterable[str]) -> int:
        """At most how many `bindings` yields."""
        return prod(len(self.domain(variable) or ()) for variable in variables)

    def bindings(self, variables: Collection[str], given: Binding) -> Iterator[Binding]:
        """Every way to extend `given` to the variables in which no OtherX is the same object as X."""
        for objects in product(*(self.domain(variable) or () for variable in variables)):
            binding = {**given, **dict(zip(variables, objects, strict=True))}
            if _others_differ(binding):
                yield binding

    def allows(self, binding: Binding) -> bool:
        """Whether `bindings` would yield this one."""
        return _others_differ(binding) and all(value in (self.domain(name) or ()) for name, value in binding.items())

    def ground(self, term: Term, binding: Binding) -> str:
        """The task's own name for a term, if it has one."""
        if term.objects:
            name = str(Term(term.predicate, *(self.ground(argument, binding) for argument in term.objects)))
        else:
            name = binding.get(term.predicate, term.predicate)
        return self.task.synonyms.get(name, name)

    def check_arguments(self, term: Written) -> Written:
        """The term, once every argument is known to be a variable or an object, and is spelled as the task does."""
        return term.with_objects(map(self._check_object, term.objects))

    def spelled(self, term: Written) -> Written:
        """An argument in the letter case of the object or variable that it names."""
        if not term.objects and self.domain(term) is not None:
            return term
        if term.objects or term in self._objects:
            return term.spelled_as(self._objects)
        # Beside the objects room1 and room2, room7 is a mistake and not a seventh variable of the type Room.
        stem = term.rstrip(digits)
        if stem != term and any(name != name.rstrip(digits) == stem.lower() for name in map(str.lower, self._objects)):
            return term.spelled_as(self._objects)
        variables = [f"{other}{kind}{term[len(stem) :]}" for kind in self.task.types for other in ("", "Other")]
        return term.spelled_as(self._objects, variables)

    def _check_object(self, written: Written) -> Written:
        term = self.spelled(written)
        if term.predicate in self._objects or (not term.objects and self.domain(term) is not None):
            return self.check_arguments(term)
        kinds = [sorted(self.task.types), sorted(self._objects)]
        likely, unlikely = kinds if term.predicate[0].isupper() else kinds[::-1]
        if guess := nearest(term.predicate, likely) or nearest(term.predicate, unlikely):
            way_out = f"Did you mean '{guess}'?"
        elif term.predicate[0].isupper():
            way_out = f"A variable is named after its type: {', '.join(likely)}."
        else:
            way_out = f"It has {', '.join(likely)}."
        raise AdviceError(term.at, f"{self.task.name} has no object or type '{term.predicate}'. {way_out}")

    def variables(self, term: Term) -> tuple[str, ...]:
        """The variables among a term's arguments, in order of appearance."""
        found = [
            (argument.predicate,) if self.domain(argument.predicate) is not None else self.variables(argument)
            for argument in term.objects
        ]
        return unique(*found)

    def actions(self, written: Written | Group) -> tuple[Written | str, ...]:
        """A term to be ground into one action, or the actions of a group: `shoot`, `the move actions`."""
        term = written if isinstance(written, Written) else Written(written.at, written.predicate)
        term = term.spelled_as(self._groups)
        if term.objects and term.predicate in self.skills:
            return (self.check_arguments(term),)
        if term in self._groups:
            return (str(term),) if term in self.task.actions else tuple(self._groups[term])
        guess = nearest(term.predicate, self._groups)
        known = f"Its actions are {', '.join(self.task.actions)}."
        way_out = f"Did you mean '{guess}'?" if guess and guess != term.predicate else known
        raise AdviceError(written.at, f"{self.task.name} has no action '{written.predicate}'. {way_out}")


def unique(*names: Iterable[str]) -> tuple[str, ...]:
    """All the names, each at its first appearance."""
    return tuple(dict.fromkeys(chain(*names)))


def _others_differ(binding: Binding) -> bool:
    return all(binding.get(f"Other{variable}") != value for variable, value in binding.items())


def object_words(task: Task) -> set[str]:
    """The words that objects are written with: constants, and functions of objects."""
    named = {*(feature.name for feature in task.features), *task.actions}
    aliases = [alias for alias, meaning in task.synonyms.items() if meaning not in named]
    objects = list(map(Term.of, chain(aliases, *task.types.values())))
    parts = [part for name in chain(named, task.synonyms, objects) for part in Term.of(name).parts()]
    return {term.predicate for term in objects + parts}
