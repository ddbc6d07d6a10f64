"""Which weights the actions have in common, and how large each is expected to be.

An action's weights are the sum of three sets: one that all actions share, which comes to be the state's value; one for
its kind, such as `pass`; and its own. A kind's weights follow the action's object, so that `pass(k1)` weighs
`distBetween(k0, k1)` as `pass(k2)` weighs `distBetween(k0, k2)`. All of this is read from the names.
"""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from touchline.learning.fitted.curves import widths
from touchline.learning.fitted.settings import FittedSettings
from touchline.learning.functions import Floats
from touchline.learning.functions.linear import Model

# The expected sizes of the offsets, in spreads: that of all actions, and that of a kind or of one.
_SHARED_OFFSET, _OFFSET = 3.0, 0.3
_OBJECT = "\0"


class Prior(NamedTuple):
    """One action's weights: w[columns] += sizes × common[slots], and w += own × its own, all standard normal."""

    columns: NDArray[np.int64]
    slots: NDArray[np.int64]
    sizes: Floats
    own: Floats


def priors(blank: Model, settings: FittedSettings) -> list[Prior]:
    """For each action, over the columns of `Waves` and a last one whose weight is only shared."""
    tiling, names = blank.tiling, blank.tiling.names.tolist()
    columns = [(f, wave) for f, width in enumerate(widths(tiling, settings.waves)) for wave in range(width)]
    # Sizes that fall as 1 / frequency make a curve a random walk; and all the curves together have a size of about 1.
    sizes = np.array([1 / (wave + 1) for _, wave in columns]) / np.sqrt(blank.inputs)
    shared = np.r_[_SHARED_OFFSET, settings.shared * sizes, settings.doubt]
    slots: dict[Hashable, int] = {column: column for column in range(len(shared))}

    found = []
    for kind, roles in _roles(blank.actions, names):
        own = np.r_[_OFFSET, settings.own * sizes, 0.0]
        common = [(column, column, size) for column, size in enumerate(shared)]
        if kind is None:
            own = np.hypot(own, np.r_[_OFFSET, settings.kindred * sizes, 0.0])
        else:
            common.append((0, slots.setdefault(kind, len(slots)), _OFFSET))
            for column, ((feature, wave), size) in enumerate(zip(columns, sizes, strict=True), 1):
                if role := roles[feature]:
                    size *= settings.kindred * (settings.focus if _OBJECT in role else 1)
                    common.append((column, slots.setdefault((kind, role, wave), len(slots)), size))
        found.append(Prior(*map(np.array, zip(*common, strict=True)), own))  # type: ignore[call-arg]
    return found


def _roles(actions: Sequence[str], features: Sequence[str]) -> list[tuple[str | None, list[str | None]]]:
    """Each action's kind, if it has any kin, and what each feature is to it. One about another's object is nothing."""
    parsed = [re.fullmatch(r"(\w+)\((\w+)\)", action) for action in actions]
    words = [re.split(r"(\W+)", feature) for feature in features]
    found: list[tuple[str | None, list[str | None]]] = []
    for action in parsed:
        objects = {other[2] for other in parsed if action and other and other[1] == action[1]}
        if not action or len(objects) < 2:
            found.append((None, []))
            continue
        roles = [
            "".join(_OBJECT if word == action[2] else word for word in name)
            if action[2] in name or objects.isdisjoint(name)
            else None
            for name in words
        ]
        found.append((action[1], roles))
    return found
