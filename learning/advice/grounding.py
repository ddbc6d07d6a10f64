"""First-order conditions to propositional ones, with the features that this takes (§6.2 of the paper).

A variable that is not bound from outside means "for some object". Conditions that share such variables are ground
together, each binding becomes a Boolean feature, and the condition is that their sum is at least 1.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from touchline.core.task import Term
from touchline.learning.advice.formulas import Atom, Definition, Inequality, Linear
from touchline.learning.advice.parser import MAX_NESTING
from touchline.learning.advice.printing import format_conditions
from touchline.learning.advice.syntax import AdviceError, Place, Written
from touchline.learning.advice.vocabulary import Binding, Vocabulary, unique
from touchline.learning.rules import AddedFeature, BooleanFeature, Condition, LinearFeature, Terms

MAX_BINDINGS = 20_000
MAX_GROUND_TERMS = 1_000_000

Conjunction = tuple[Condition, ...]
# What an atom comes to: a feature's name, a number if it is the same in every state, or None if there is no such thing.
_Value = str | float | None

FALSE = Condition((), 0.0, strict=True)


class Grounder:
    """Grounds conditions for one task, and collects the features that they add to it."""

    def __init__(self, vocabulary: Vocabulary, definitions: Mapping[str, Definition]) -> None:
        self._vocabulary = vocabulary
        self._definitions = definitions
        # Each comes after those that it is made of.
        self.added: dict[str, AddedFeature] = {}
        self._values: dict[tuple[Atom, tuple[str, ...]], _Value] = {}
        self._places: list[Place] = []
        self._ground_terms = 0

    @contextmanager
    def within(self, at: Place) -> Iterator[None]:
        """Enter a statement, or a bracket or definition that it uses. A limit that is passed blames the statement."""
        self._places.append(at)
        if len(self._places) > MAX_NESTING + 1:
            raise AdviceError(self._places[0], f"definitions and brackets nest more than {MAX_NESTING} deep here.")
        yield
        self._places.pop()

    def bindings(self, variables: Sequence[str], given: Binding) -> Iterator[Binding]:
        count = self._vocabulary.count_bindings(variables)
        if count > MAX_BINDINGS:
            problem = (
                f"{', '.join(variables)} can be bound in {count:,} ways together, and the most is {MAX_BINDINGS:,}"
            )
            raise AdviceError(self._places[0], f"{problem}. Use fewer variables, or narrower types.")
        self._spend(count)
        return self._vocabulary.bindings(variables, given)

    def conditions(self, inequalities: Sequence[Inequality], given: Binding) -> Conjunction | None:
        """Conditions that hold just where the inequalities do for some binding, or None if there is no binding."""
        conditions: list[Condition] = []
        for variables, linked in _split(inequalities, given):
            ground = (self._conjunction(linked, binding) for binding in self.bindings(variables, given))
            cases = [case for case in dict.fromkeys(ground) if case is not None]
            if not cases:
                return None
            conditions += self._any(cases)
        return _simplify(conditions)

    def value(self, atom: Atom, binding: Binding) -> _Value:
        key = (atom, tuple(binding[variable] for variable in atom.variables))
        if key not in self._values:
            self._values[key] = self._evaluate(atom.content, binding)
        return self._values[key]

    def _evaluate(self, content: Written | tuple[Inequality, ...], binding: Binding) -> _Value:
        if not isinstance(content, Written):
            with self.within(self._places[-1]):
                conditions = self._conjunction(content, binding)
            return None if conditions is None else self._boolean(conditions)
        if content.predicate in self._definitions:
            with self.within(content.at):
                return self._defined(content.predicate, [self._vocabulary.ground(a, binding) for a in content.objects])
        name = self._vocabulary.ground(content, binding)
        return name if name in self._vocabulary.features else None

    def _defined(self, functor: str, objects: Sequence[str]) -> _Value:
        definition = self._definitions[functor]
        binding = dict(zip(definition.parameters, objects, strict=True))
        if not self._vocabulary.allows(binding):
            return None
        name = str(Term(functor, *objects))
        if not isinstance(definition.meaning, Linear):
            conditions = self.conditions(definition.meaning, binding)
            return 0.0 if conditions is None else self._boolean(conditions, name)
        if (linear := self._linear(definition.meaning, binding)) is None:
            return None
        terms, constant = linear
        if not terms:
            return constant
        self.added.setdefault(name, LinearFeature(name, terms, constant))
        return name

    def _linear(self, linear: Linear, binding: Binding) -> tuple[Terms, float] | None:
        self._spend(len(linear.terms))
        terms: dict[str, float] = {}
        constant = linear.constant
        for atom, coefficient in linear.terms.items():
            value = self.value(atom, binding)
            if value is None:
                return None
            if isinstance(value, str):
                terms[value] = terms.get(value, 0.0) + coefficient
            else:
                constant += coefficient * value
        return tuple(term for term in terms.items() if term[1]), constant

    def _conjunction(self, inequalities: Iterable[Inequality], binding: Binding) -> Conjunction | None:
        conditions = []
        for inequality in inequalities:
            if (linear := self._linear(inequality.left, binding)) is None:
                return None
            conditions.append(Condition(linear[0], 0.0 - linear[1], inequality.strict))
        return _simplify(conditions)

    def _any(self, cases: Sequence[Conjunction]) -> Conjunction:
        """Conditions that hold just where at least one of the cases does."""
        possible = [case for case in cases if case != (FALSE,)] or [(FALSE,)]
        if () in possible:
            return ()
        if len(possible) == 1:
            return possible[0]
        return (Condition(tuple((str(self._boolean(case)), -1.0) for case in possible), -1.0),)

    def _boolean(self, conditions: Conjunction, name: str = "") -> str | float:
        """A feature that is 1 where the conditions hold. With no name of its own it is named by them, in brackets."""
        match conditions:
            case ():
                return 1.0
            case (Condition(terms=()),):
                return 0.0
            case (Condition(((inner, -1.0),), -1.0, False),) if isinstance(self.added.get(inner), BooleanFeature):
                return inner
        name = name or f"[{', '.join(format_conditions(conditions))}]"
        # Nested brackets can double a name's length at each level. A term takes about 40 characters.
        self._spend(len(name) // 40)
        self.added.setdefault(name, BooleanFeature(name, conditions))
        return name

    def _spend(self, terms: int) -> None:
        self._ground_terms += terms
        if self._ground_terms > MAX_GROUND_TERMS:
            problem = f"by here the ground advice has more than {MAX_GROUND_TERMS:,} terms, which is the most."
            raise AdviceError(self._places[0], f"{problem} Use fewer rules, or fewer variables in them.")


def _simplify(conditions: Iterable[Condition]) -> Conjunction:
    """Drop repeats, and settle the conditions that compare only numbers."""
    kept = []
    for condition in dict.fromkeys(conditions):
        if condition.terms:
            kept.append(condition)
        elif not condition.holds({}):
            return (FALSE,)
    return tuple(kept)


def _split(inequalities: Sequence[Inequality], given: Binding) -> list[tuple[tuple[str, ...], list[Inequality]]]:
    """The smallest groups of inequalities that share no unbound variable, each with its own, in the order written."""
    free = [[variable for variable in each.left.variables if variable not in given] for each in inequalities]
    linked = {variable: {variable} for variable in unique(*free)}
    # X and OtherX constrain each other even if they never meet in one inequality.
    pairs = [[variable, f"Other{variable}"] for variable in linked if f"Other{variable}" in linked]
    for variables in free + pairs:
        together = set().union(*(linked[variable] for variable in variables))
        linked.update(dict.fromkeys(together, together))
    groups: dict[int | str, list[int]] = {}
    for i, variables in enumerate(free):
        groups.setdefault(min(linked[variables[0]]) if variables else i, []).append(i)
    return [(unique(*(free[i] for i in group)), [inequalities[i] for i in group]) for group in groups.values()]
