"""Who plays against a setup's roles: built-in opponents and trained sides, of which each game draws one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from touchline.core.policy import AnyPolicy
from touchline.soccer.tasks import Setup

_STREAM_OF_THE_DRAW = 1000  # beyond the number of any trajectory, which seeds an agent in the same way


class Opponent(NamedTuple):
    styles: tuple[str, ...]  # the built-in names from which the defence draws its style
    policies: Mapping[str, AnyPolicy]  # by role


def load_opponents(setup: Setup) -> list[Opponent]:
    """One for each of the setup's opponents. Built-in ones alone make a single one, since compiled code draws those."""
    if setup.opponents == setup.styles:
        return [Opponent(setup.styles, {})]
    loaded = {name: _load(name, setup) for name in dict.fromkeys(setup.opponents)}
    return [loaded[name] for name in setup.opponents]


def _load(name: str, setup: Setup) -> Opponent:
    from touchline.experiments.run import Run
    from touchline.experiments.run.policies import opposing_policies

    if name in setup.styles:
        return Opponent((name,), {})
    if name in setup.fixed_opponents:
        return Opponent(setup.styles, {setup.roles[0]: name})
    run = Run(name)
    policies = opposing_policies(run, setup)
    return Opponent(setup.styles if setup.defends(setup.role) else run.styles(setup), policies)


def draw(opponents: Sequence[Opponent], seed: int) -> Opponent:
    """The one that the game of this seed is played against."""
    if len(opponents) == 1:
        return opponents[0]
    return opponents[int(np.random.default_rng([seed, _STREAM_OF_THE_DRAW]).integers(len(opponents)))]
