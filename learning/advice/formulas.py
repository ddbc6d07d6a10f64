"""Statements with their names looked up and their arithmetic done: first-order linear inequalities.

Variables that hold numbers are gone by the end, each replaced by its value. Those for objects are left to grounding.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from touchline.learning.advice.parser import MAX_NUMBER
from touchline.learning.advice.syntax import (
    AdviceError,
    Assignment,
    Body,
    Bracket,
    Clause,
    Comparison,
    Expression,
    Number,
    Place,
    Product,
    Sum,
    Written,
    nearest,
)
from touchline.learning.advice.vocabulary import Vocabulary, unique

MAX_TERMS = 1000


@dataclass(frozen=True, eq=False)
class Atom:
    """Something that becomes one feature once its variables are bound: a term, or the conditions in a bracket."""

    content: Written | tuple[Inequality, ...]
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Linear:
    """constant + Σ coefficient × atom."""

    terms: Mapping[Atom, float] = field(default_factory=dict)
    constant: float = 0.0

    @property
    def variables(self) -> tuple[str, ...]:
        return unique(*(atom.variables for atom in self.terms))


@dataclass(frozen=True)
class Inequality:
    """left ≤ 0, or < 0 if strict."""

    left: Linear
    strict: bool


@dataclass(frozen=True)
class Definition:
    """A defined feature: a number computed from others, or 1 where its conditions hold."""

    parameters: tuple[str, ...]
    meaning: Linear | tuple[Inequality, ...]


class Reader:
    """Reads the bodies of statements, given every clause that defines a feature."""

    def __init__(self, vocabulary: Vocabulary, clauses: Mapping[str, Clause]) -> None:
        self._vocabulary = vocabulary
        self._clauses = clauses
        # One atom for each distinct feature term read so far, with the place where it first stood.
        self.atoms: dict[str, Atom] = {}
        self._named: set[str] = set()
        self._values: dict[str, Linear] = {}
        self._unused: dict[str, Place] = {}

    def take_named(self) -> set[str]:
        """The features, without their arguments, that were read since the last call."""
        named, self._named = self._named, set()
        return named

    def forms(self, name: str) -> list[str]:
        """The ways in which a feature may be written, to suggest to someone who wrote it wrongly."""
        if clause := self._clauses.get(name):
            return [str(clause.head.with_objects(self._parameters(clause)))]
        features = self._vocabulary.task.features
        return [form for feature in features for form in (feature.name, feature.predicate) if form]

    def conditions(self, body: Body) -> tuple[Inequality, ...]:
        self._values, self._unused = {}, {}
        inequalities = self._body(body)
        self._check_all_used()
        return inequalities

    def definition(self, clause: Clause) -> Definition:
        head = clause.head
        if head.predicate in self._vocabulary.predicates:
            raise AdviceError(
                head.at, f"the task already has a feature '{head.predicate}'. Give this one another name."
            )
        parameters = self._vocabulary.check_arguments(head.with_objects(self._parameters(clause))).objects
        for i, parameter in enumerate(parameters):
            if self._vocabulary.domain(parameter) is None or parameter in parameters[:i]:
                problem = (
                    f"'{head.predicate}' is not an action, so this defines a feature, whose arguments must be distinct"
                )
                raise AdviceError(parameter.at, f"{problem} variables.{self._action_hint(head.predicate)}")
        names = tuple(parameter.predicate for parameter in parameters)
        if not self._has_value(clause):
            return Definition(names, self.conditions(clause.body))

        self._values, self._unused = {}, {}
        if self._body(clause.body):
            problem = (
                f"'{head.predicate}' has a value, so it cannot also have conditions. Put them in the rule that uses it."
            )
            raise AdviceError(head.at, problem)
        value = self._expression(head.objects[-1])
        self._check_all_used()
        if free := [variable for variable in value.variables if variable not in names]:
            raise AdviceError(
                head.at, f"the value of '{head.predicate}' depends on {free[0]}. Add that to its arguments."
            )
        return Definition(names, value)

    def _action_hint(self, name: str) -> str:
        action = self._vocabulary.nearest_action(name, 0.6)
        return f" Did you mean '{action}'?" if action else ""

    def _has_value(self, clause: Clause) -> bool:
        """Whether the head's last argument is a number that the body computes."""
        if not clause.head.objects:
            return False
        last = clause.head.objects[-1]
        if self._vocabulary.domain(self._vocabulary.spelled(last)) is not None:
            return False
        for literal in clause.body:
            match literal:
                case Assignment(variable) if variable.lower() == last.lower():
                    return True
                case Comparison((Written(objects=(*_, out)),), ()) if out.lower() == last.lower() and out[0].isupper():
                    return True
        return False

    def _parameters(self, clause: Clause) -> tuple[Written, ...]:
        return clause.head.objects[:-1] if self._has_value(clause) else clause.head.objects

    def _check_all_used(self) -> None:
        for name, at in self._unused.items():
            raise AdviceError(at, f"{name} gets a value but is never used. Compare it with something, or remove it.")

    def _body(self, body: Body) -> tuple[Inequality, ...]:
        inequalities: list[Inequality] = []
        for literal in body:
            if isinstance(literal, Assignment):
                self._assign(literal.variable, self._expression(literal.value))
            elif literal.relations:
                inequalities += self._comparison(literal)
            else:
                inequalities += self._call(literal.sides[0])
        return tuple(inequalities)

    def _assign(self, variable: Written, value: Linear) -> None:
        if variable.objects or not variable.predicate[0].isupper():
            raise AdviceError(variable.at, f"'{variable}' cannot take a value. Use a capitalised name, such as Value.")
        if variable.predicate in self._values:
            raise AdviceError(variable.at, f"{variable} already has a value. Use another name.")
        self._values[variable.predicate] = value
        self._unused[variable.predicate] = variable.at

    def _comparison(self, comparison: Comparison) -> Iterable[Inequality]:
        sides = [self._expression(side) for side in comparison.sides]
        for i, relation in enumerate(comparison.relations):
            for sign in (-1, 1) if relation == "=" else (1,) if "<" in relation else (-1,):
                left = _combine(comparison.sides[i].at, [(sign, sides[i]), (-sign, sides[i + 1])])
                yield Inequality(left, strict="=" not in relation)

    def _call(self, written: Expression) -> list[Inequality]:
        """A literal that compares nothing: a Boolean feature, or a defined one that hands its value to a variable."""
        written = self._spelled(written) if isinstance(written, Written) else written
        clause = self._clauses.get(written.predicate) if isinstance(written, Written) else None
        has_value = clause is not None and self._has_value(clause)
        if isinstance(written, Written) and clause and has_value and len(written.objects) == len(clause.head.objects):
            self._assign(written.objects[-1], self._expression(written.with_objects(written.objects[:-1])))
            return []
        value = self._expression(written)
        if isinstance(written, Bracket) or (clause and not has_value):
            return [Inequality(_combine(written.at, [(-1, value), (1, Linear(constant=1))]), strict=False)]
        hint = " Decimals take a point, not a comma." if isinstance(written, Number | Product) else ""
        raise AdviceError(written.at, f"this is a number, not a condition. Compare it with <, <=, >= or >.{hint}")

    def _expression(self, expression: Expression) -> Linear:
        match expression:
            case Number(_, value):
                return Linear(constant=value)
            case Sum(at, parts):
                return _combine(at, [(sign, self._expression(part)) for sign, part in parts])
            case Product():
                return self._product(expression)
            case Bracket(_, body):
                inequalities = self._body(body)
                return Linear({Atom(inequalities, unique(*(each.left.variables for each in inequalities))): 1.0})
        term = self._spelled(expression)
        self._unused.pop(term, None)
        return self._values[term] if term in self._values else Linear({self._feature(term): 1.0})

    def _spelled(self, term: Written) -> Written:
        return term.spelled_as(self._vocabulary.predicates, self._clauses, () if term.objects else self._values)

    def _product(self, product: Product) -> Linear:
        result = Linear(constant=1.0)
        for power, written in product.factors:
            factor = self._expression(written)
            if factor.terms and (result.terms or power < 0):
                raise AdviceError(written.at, "advice must be linear: multiply or divide a feature only by a number.")
            if factor.terms:
                result, factor = factor, result
            if power < 0 and factor.constant == 0:
                raise AdviceError(written.at, "this divides by zero.")
            result = _combine(written.at, [(factor.constant if power > 0 else 1 / factor.constant, result)])
        return result

    def _feature(self, term: Written) -> Atom:
        if clause := self._clauses.get(term.predicate):
            if len(term.objects) != len(self._parameters(clause)):
                problem = (
                    f"'{term}' has the wrong number of arguments. As a number it is {self.forms(term.predicate)[0]}."
                )
                raise AdviceError(term.at, problem)
        elif term.predicate not in self._vocabulary.predicates:
            known = sorted({*self._vocabulary.predicates, *self._clauses})
            guess = nearest(term.predicate, [*known, *self._values])
            if term.predicate[0].isupper() and not term.objects:
                problem, way_out = f"{term} has no value here.", f"Give it one first, with '{term} is …'."
            else:
                problem = f"{self._vocabulary.task.name} has no feature '{term.predicate}'."
                way_out = f"It has {', '.join(known)}."
            raise AdviceError(term.at, f"{problem} " + (f"Did you mean '{guess}'?" if guess else way_out))
        self._named.add(term.predicate)
        term = self._vocabulary.check_arguments(term)
        return self.atoms.setdefault(str(term), Atom(term, self._vocabulary.variables(term)))


def _combine(at: Place, parts: Iterable[tuple[float, Linear]]) -> Linear:
    """Σ weight × part. An atom that cancels stays, since a binding counts only if every feature named exists."""
    terms: dict[Atom, float] = {}
    constant = 0.0
    for weight, part in parts:
        constant += weight * part.constant
        for atom, coefficient in part.terms.items():
            terms[atom] = terms.get(atom, 0.0) + weight * coefficient
    if not all(abs(number) <= MAX_NUMBER for number in (constant, *terms.values())):
        raise AdviceError(at, f"this comes to a number that is too large. The most is {MAX_NUMBER:g}.")
    if len(terms) > MAX_TERMS:
        raise AdviceError(at, f"this adds up more than {MAX_TERMS:,} features. Use fewer.")
    return Linear(terms, constant)
