"""Names in mappings: how one task spells them, and what they become in another task when objects are replaced."""

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import chain

from touchline.core.task import Task, Term
from touchline.learning.advice.vocabulary import object_words
from touchline.learning.texts import spelling

MAX_NAME = 200


class Names:
    """One task's features, actions and objects, each with its index."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.features: dict[Term, int] = {feature.term: i for i, feature in enumerate(task.features)}
        self.actions = {Term.of(action): i for i, action in enumerate(task.actions)}
        found = chain(map(Term.of, chain(*task.types.values())), *map(Term.parts, chain(self.features, self.actions)))
        # Plain objects come first, since those such as minDistTaker(k1) depend on them.
        ordered = sorted(dict.fromkeys(found), key=lambda name: name.count("("))
        self.objects = {name: i for i, name in enumerate(ordered)}
        self.by_shape = {self.shape(name): name for name in self.objects}

    def read(self, written: str, known: Collection[Term]) -> Term:
        """The task's own name for what a person wrote, in any spacing and letter case, for one of the `known`."""
        aliases = [Term.of(alias) for alias, meaning in self.task.synonyms.items() if meaning in known]

        def respelled(term: Term, words: Collection[str]) -> Term:
            return Term(spelling(term.predicate, words), *(respelled(each, self._words) for each in term.objects))

        return self.own(respelled(Term.read(written), {term.predicate for term in chain(known, aliases)}))

    def own(self, term: Term) -> Term:
        """The task's own name for a term, whichever synonyms it uses."""
        if term in self.features or term in self.actions:
            return term
        name = Term(term.predicate, *map(self.own, term.objects)) if term.objects else term
        return Term.of(self.task.synonyms.get(name, name))

    def shape(self, name: Term) -> Term:
        """An object without the type that its predicate names: minDistTaker(k1) is minDist(k1)."""
        return Term(name.predicate.removesuffix(self.type_named_by(name)), *name.objects) if name.objects else name

    def type_named_by(self, name: Term) -> str:
        return max((kind for kind in self.task.types if name.predicate.endswith(kind)), key=len, default="")

    @cached_property
    def _words(self) -> set[str]:
        return object_words(self.task)


def translated(name: Term, objects: Mapping[str, str], target: Names) -> Term:
    """A source's term with its objects replaced, as the target would spell it."""
    return target.own(Term(name.predicate, *(objects.get(each, each) for each in name.objects)))


def all_objects(stated: Mapping[str, str], source: Names, target: Names) -> dict[str, str]:
    """The counterpart of each source object that has one.

    One that is not stated keeps its name, or follows its arguments: with k1 as a1, minDistTaker(k1) is
    minDistDefender(a1). Where the target has no such term, it is what the first of the takers is.
    """
    objects: dict[str, str] = {}
    for name in source.objects:
        found = stated.get(name) or translated(name, objects, target)
        if found not in target.objects and name.objects:
            members = source.task.types.get(source.type_named_by(name), ())
            alike = target.by_shape.get(translated(source.shape(name), objects, target))
            found = alike or (objects.get(members[0], "") if members else "")
        if found in target.objects:
            objects[name] = found
    return objects
