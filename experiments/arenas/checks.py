"""The checks that every arena makes of a policy, since compiled code checks no index."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from touchline.core.errors import InputError
from touchline.core.game import MAX_SEED, Floats
from touchline.core.kernel import kernel
from touchline.core.policy import CHOOSE, AnyPolicy, CompiledPolicy
from touchline.core.streams import Streams
from touchline.core.task import Task

_call = CHOOSE.call


def bind(policy: CompiledPolicy) -> Floats:
    """A policy's address, memory and weights in one array, for `ask`."""
    return np.r_[CHOOSE.address(policy.choose), 2 + policy.memory_size, np.zeros(policy.memory_size), policy.weights]


@kernel
def ask(data: Floats, features: Floats, streams: Streams) -> tuple[int, bool]:
    split = int(data[1])
    return _call(int(data[0]), (data[split:], features, data[2:split], streams))


def check_policy(policy: AnyPolicy, task: Task, names: Sequence[str]) -> None:
    """Refuse a name that is not one of `names`, and another task's compiled policy."""
    if isinstance(policy, str) and policy not in names:
        raise InputError(f"{task.name} has no policy '{policy}'. Choose from {', '.join(names)}.")
    if isinstance(policy, CompiledPolicy) and (
        policy.inputs not in (None, len(task.features)) or tuple(policy.actions or task.actions) != task.actions
    ):
        raise InputError(f"This policy was made for another task. Give one that was trained on {task.name}.")


def check_action(action: object, count: int) -> None:
    if not (isinstance(action, int | Integral) and 0 <= int(action) < count):
        raise InputError(f"The policy chose action {action!r}, but the actions are numbered 0 to {count - 1}.")


def check_seed(seed: int) -> None:
    if not 0 <= seed < MAX_SEED:
        raise InputError(f"A game's seed must be from 0 to 2**62 - 1, not {seed}.")
