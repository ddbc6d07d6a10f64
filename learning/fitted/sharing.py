"""Which weights the actions have in common, and how large each is expected to be.

An action's weights are the sum of three sets: one that all actions share, which comes to be the state's value; one for
its kind, such as `pass`; and its own. A kind's weights follow the action's object, so that `pass(k1)` weighs
`distBetween(k0, k1)` as `pass(k2)` weighs `distBetween(k0, k2)`. All of this is read from their terms.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.core.task import Term
from touchline.learning.fitted.curves import widths
from touchline.learning.fitted.settings import FittedSettings
from touchline.learning.functions import Floats
from touchline.learning.functions.linear import Model

# The expected sizes of the offsets, in spreads: that of all actions, and that of a kind or of one.
_SHARED_OFFSET, _OFFSET = 3.0, 0.3


class Prior(NamedTuple):
    """One action's weights: w[columns] += sizes × common[slots], and w += own × its own, all standard normal."""

    columns: NDArray[np.int64]
    slots: NDArray[np.int64]
    sizes: Floats
    own: Floats


def priors(blank: Model, features: Sequence[Term], settings: FittedSettings) -> list[Prior]:
    """For each action, over the columns of `FourierBasis` and a last one whose weight is only shared."""
    columns = [(f, k) for f, width in enumerate(widths(blank.tiling, settings.waves)) for k in range(width)]
    # Sizes that fall as 1 / frequency make a curve a random walk; and all the curves together have a size of about 1.
    sizes = np.array([1 / (frequency + 1) for _, frequency in columns]) / np.sqrt(blank.inputs)
    shared = np.r_[_SHARED_OFFSET, settings.shared * sizes, settings.doubt]
    slots: dict[Hashable, int] = {column: column for column in range(len(shared))}

    found = []
    for kind, roles in _roles([Term.of(action) for action in blank.actions], features):
        own = np.r_[_OFFSET, settings.own * sizes, 0.0]
        common = [(column, column, size) for column, size in enumerate(shared)]
        if kind is None:
            own = np.hypot(own, np.r_[_OFFSET, settings.kindred * sizes, 0.0])
        else:
            common.append((0, slots.setdefault(kind, len(slots)), _OFFSET))
            for column, ((feature, frequency), size) in enumerate(zip(columns, sizes, strict=True), 1):
                if role := roles[feature]:
                    size *= settings.kindred * (settings.focus if role != features[feature] else 1)
                    common.append((column, slots.setdefault((kind, role, frequency), len(slots)), size))
        found.append(Prior(*map(np.array, zip(*common, strict=True)), own))  # type: ignore[call-arg]
    return found


def _roles(actions: Sequence[Term], features: Sequence[Term]) -> Iterator[tuple[str | None, list[Term | None]]]:
    """Each action's kind, if another has the same, and what each feature is to it: the feature with variables in place
    of the action's objects, or None if it is about another's."""
    named = [{feature, *feature.parts()} for feature in features]
    for action in actions:
        kin = [other for other in actions if other.objects and other.predicate == action.predicate]
        if len(kin) < 2 or not action.objects:
            yield None, []
            continue
        variables: dict[str, str] = {term: f"?{place}" for place, term in enumerate(action.objects)}
        objects = {term for other in kin for term in other.objects}
        roles = [
            feature.substitute(variables) if parts & variables.keys() or not parts & objects else None
            for feature, parts in zip(features, named, strict=True)
        ]
        yield action.predicate, roles
