"""One way to see a target's state as a source's. A mapping is one or more of these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from touchline.core.task import Feature, Term
from touchline.learning.names import Names, translated


class Reading(NamedTuple):
    """A source feature's value: scale × the target's feature of this index + shift. A constant has a scale of 0."""

    feature: int
    scale: float = 1.0
    shift: float = 0.0

    @classmethod
    def constant(cls, value: float) -> "Reading":
        return cls(0, 0.0, float(value))

    @classmethod
    def middle(cls, of: Feature) -> "Reading":
        return cls.constant((of.low + of.high) / 2)

    @classmethod
    def stretched(cls, index: int, feature: Feature, onto: Feature) -> "Reading":
        """The reading that takes one feature's range onto another's."""
        scale = (onto.high - onto.low) / (feature.high - feature.low) if feature.high > feature.low else 0.0
        return cls(index, scale, onto.low - scale * feature.low) if scale else cls.middle(onto)


@dataclass(frozen=True)
class View:
    objects: Mapping[str, str]
    readings: tuple[Reading, ...]  # one for each source feature
    actions: tuple[tuple[int, int], ...]  # pairs of a source's action and a target's, in order
    weight: float = 1.0


def following(feature: Term, objects: Mapping[str, str], target: Names) -> Reading | None:
    """The target's feature whose name is this one's with its objects replaced, if there is one."""
    index = target.features.get(translated(feature, objects, target))
    return None if index is None else Reading(index)


def following_actions(objects: Mapping[str, str], source: Names, target: Names) -> tuple[tuple[int, int], ...]:
    """Likewise each of the source's actions."""
    found = ((i, target.actions.get(translated(action, objects, target))) for action, i in source.actions.items())
    return tuple((i, j) for i, j in found if j is not None)
