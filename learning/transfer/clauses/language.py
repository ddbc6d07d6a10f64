"""What clauses may say: the actions and feature predicates that two tasks share, under a mapping of their objects."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from touchline.core.errors import InputError
from touchline.core.task import Task, Term
from touchline.learning.advice.vocabulary import Binding, Vocabulary, unique
from touchline.learning.transfer.clauses.clause import MISSING, Atom, Head, Ints, Side
from touchline.learning.transfer.mapping import Mapping as TaskMapping


def shared_heads(source: Task, target: Task, objects: Mapping[str, str]) -> list[Head]:
    """A head for each action predicate of both tasks. `objects` gives the target's name for objects of the source."""
    return list(_Language(source, target, objects).heads())


def mapped_heads(mapping: TaskMapping) -> list[Head]:
    """The shared heads of which the mapping covers an action. There is at least one."""
    source, target = mapping.source, mapping.target
    heads = shared_heads(source, target, mapping.objects)
    heads = [head for head in heads if np.isin(head.actions[Side.TARGET], mapping.covered).any()]
    if not heads:
        raise InputError(
            f"{source.name} and {target.name} share no mapped action of the same name, so no rule can pass between "
            "them. Choose another source, mapping or transfer method."
        )
    return heads


class _Grounding:
    """The advice language's own grounding, as tables of indices."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.vocabulary = Vocabulary(task)
        self._features = {feature.name: i for i, feature in enumerate(task.features)}

    def instances(self, head: Term) -> dict[int, Binding]:
        """The binding that makes each action of a head."""
        bindings = self.vocabulary.bindings(self.vocabulary.variables(head), {})
        named = ((self.vocabulary.ground(head, binding), binding) for binding in bindings)
        return {self.task.actions.index(name): binding for name, binding in named if name in self.task.actions}

    def columns(self, term: Term, variable: str, heads: Sequence[Binding]) -> Ints:
        vocabulary = self.vocabulary
        own = [{variable: each} for each in vocabulary.domain(variable) or ()] if variable else [{}]
        columns = np.full((len(heads), len(own)), MISSING)
        for (i, head), (j, more) in product(enumerate(heads), enumerate(own)):
            if vocabulary.allows(binding := {**head, **more}):
                columns[i, j] = self._features.get(vocabulary.ground(term, binding), MISSING)
        return columns


class _Language:
    def __init__(self, source: Task, target: Task, objects: Mapping[str, str]) -> None:
        self._source, self._target = _Grounding(source), _Grounding(target)
        # Narrower types first, since the first of two atoms that mean the same is kept.
        self._types = sorted(
            (name for name, domain in source.types.items() if domain and not name.startswith("Other")),
            key=lambda name: (len(source.types[name]), len(target.types.get(name, ()))),
        )
        # An object that is not mapped keeps its name, unless another has taken that.
        self._names = dict.fromkeys(objects.values(), "") | dict(objects)
        # minDistTaker(…) may become minDistDefender(…), or in a task with no defenders the goalie.
        self._constants: dict[str, Term] = {}
        for ours, theirs in (map(Term.of, pair) for pair in objects.items() if Term.of(pair[0]).objects):
            if theirs.objects:
                self._names[ours.predicate] = theirs.predicate
            else:
                self._constants[ours.predicate] = theirs
        new_types = sorted(target.types.keys() - source.types.keys(), key=lambda name: (len(target.types[name]), name))
        for name in self._types:
            if name not in target.types:
                image = {objects[each] for each in source.types[name] if each in objects}
                fitting = [new for new in new_types if image and image <= set(target.types[new])]
                self._names[name] = fitting[0] if fitting else ""
                self._names[f"Other{name}"] = f"Other{fitting[0]}" if fitting else ""
                new_types = [new for new in new_types if new != self._names[name]]

    def heads(self) -> Iterator[Head]:
        for head in self._lifted_actions():
            mapped = self._translate(head)
            if mapped is not None and (theirs := self._target.instances(mapped)):
                ours = self._source.instances(head)
                atoms = tuple(self._atoms(head, list(ours.values()), list(theirs.values())))
                actions = np.array([*ours]), np.array([*theirs])
                name = head.predicate if self._source.vocabulary.variables(head) else str(head)
                yield Head(name, (str(head), str(mapped)), actions, atoms, self._source.task.successes(head))

    def _lifted_actions(self) -> Iterator[Term]:
        """`pass(Teammate)` for pass(a1) and pass(a2). Actions that no type covers stay as they are."""
        task = self._source.task
        for name in unique(Term.of(action).predicate for action in task.actions):
            actions = {action for action in map(Term.of, task.actions) if action.predicate == name}
            kinds = [kind for kind in self._types if actions <= {Term(name, each) for each in task.types[kind]}]
            yield from [Term(name, kinds[0])] if kinds else sorted(actions)

    def _atoms(self, head: Term, ours: Sequence[Binding], theirs: Sequence[Binding]) -> Iterator[Atom]:
        """Each atom that both tasks can measure, and that means something new in both."""
        seen: set[tuple[int, tuple[frozenset[int], ...]]] = set()
        for term, variable in self._candidates(head):
            if (mapped := self._translate(term)) is None:
                continue
            source = self._source.columns(term, variable, ours)
            target = self._target.columns(mapped, self._names.get(variable, variable), theirs)
            meanings = {
                (side, tuple(frozenset(row) - {MISSING} for row in columns.tolist()))
                for side, columns in enumerate((source, target))
            }
            if all(any(rows) for _, rows in meanings) and seen.isdisjoint(meanings):
                seen |= meanings
                features = [self._target.task.features[i] for i in target[target != MISSING]]
                span = (min(feature.low for feature in features), max(feature.high for feature in features))
                yield Atom((str(term), str(mapped)), variable, (source, target), span)

    def _candidates(self, head: Term) -> list[tuple[Term, str]]:
        """Every filling of every predicate, with its "some" variable. Those that speak of the head come first."""
        task, vocabulary = self._source.task, self._source.vocabulary
        bound = vocabulary.variables(head)
        found = []
        for predicate in unique(feature.predicate for feature in task.features if feature.predicate):
            term = Term.of(predicate)
            slots = vocabulary.variables(term)
            for fillers in product(*(self._fillers(slot, bound) for slot in slots)):
                filled = term.substitute(dict(zip(slots, fillers, strict=True)))
                free = [variable for variable in vocabulary.variables(filled) if variable not in bound]
                if len(free) <= 1:
                    found.append((filled, "".join(free)))
        found += [(feature.term, "") for feature in task.features if not feature.predicate]
        return sorted(found, key=lambda each: (bool(each[1]), set(bound).isdisjoint(vocabulary.variables(each[0]))))

    def _fillers(self, slot: str, bound: Sequence[str]) -> list[Term]:
        """Constants, variables, and functions of the head's variable such as `oppositePart(GoalPart)`."""
        task, domain = self._source.task, self._source.vocabulary.domain
        fitting = domain(slot) or ()
        variables = unique(bound, (f"Other{each}" for each in bound), self._types)
        fillers = [Term(each) for each in variables if not set(fitting).isdisjoint(domain(each) or ())]
        for variable in bound:
            calls = (Term.of(alias) for alias, meaning in task.synonyms.items() if meaning in fitting)
            names = unique(
                call.predicate for call in calls if len(call.objects) == 1 and call.objects[0] in task.types[variable]
            )
            fillers += [Term(name, variable) for name in names]
        return fillers + [Term.of(each) for each in fitting]

    def _translate(self, term: Term) -> Term | None:
        if term.predicate in self._constants and term.predicate not in self._names:
            return self._constants[term.predicate]
        name = self._names.get(term.predicate, term.predicate)
        arguments = [mapped for argument in term.objects if (mapped := self._translate(argument)) is not None]
        if not name or len(arguments) < len(term.objects):
            return None
        return Term(name, *arguments)
