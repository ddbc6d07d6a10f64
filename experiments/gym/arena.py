"""The arena that plays a Gymnasium environment's episodes into games. A step is a decision, and lasts one cycle."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from touchline.core.game import Agent, Game, Outcome
from touchline.core.kernel import kernel
from touchline.core.policy import AnyPolicy, CompiledPolicy
from touchline.core.streams import Streams, below, seed_streams
from touchline.experiments.arenas.checks import ask, bind, check_action, check_policy, check_seed
from touchline.experiments.gym.domain import Blame, GymDomain, check_finite
from touchline.experiments.gym.small import OBSERVATION, REWARD, Floats, SmallEnv, advance

_STREAMS_OF_THE_POLICY = 2
_RANDOM = np.zeros(0)  # in place of a packed policy's data

Chooser = Callable[[Floats, float], tuple[int, bool]]


class GymArena:
    """One environment. Our small domains run in one compiled loop, unless the policy is written in Python."""

    missed_cycles = 0

    def __init__(self, domain: GymDomain) -> None:
        self._domain, self._env = domain, domain.make()
        env, task = self._env, domain.task
        assert env.spec is not None and env.spec.max_episode_steps is not None
        self._limit, self._count = env.spec.max_episode_steps, len(task.actions)
        self._low, self._high = np.array([(feature.low, feature.high) for feature in task.features]).T.copy()
        self._first_action = int(getattr(env.action_space, "start", 0))
        self._streams, self._blame = np.zeros(1, np.uint64), Blame(task.name)
        bare = env.unwrapped
        is_small = isinstance(bare, SmallEnv) and type(bare).step is SmallEnv.step and not env.spec.additional_wrappers
        self._small = bare if isinstance(bare, SmallEnv) and is_small else None
        if self._small:
            steps = self._limit
            self._books = np.empty((steps + 1, len(task.features))), *(np.empty(steps, t) for t in ("i8", "?", "f8"))
            self.play("random", [0])  # compiles, or loads the compiled code

    def close(self) -> None:
        self._env.close()

    def play(self, policy: AnyPolicy, seeds: Sequence[int]) -> list[Game]:
        """Play a game for each seed, which seeds the environment's `reset`."""
        check_policy(policy, self._domain.task, self._domain.policies)
        return [self._play_one(policy, int(seed)) for seed in seeds]

    def _play_one(self, policy: AnyPolicy, seed: int) -> Game:
        check_seed(seed)
        streams, count = self._streams, self._count
        seed_streams(streams, seed, _STREAMS_OF_THE_POLICY)
        if isinstance(policy, Agent):
            return self._play_in_python(policy.choose, seed)
        if callable(policy):
            return self._play_in_python(lambda features, _: (policy(features), False), seed)
        data = bind(policy) if isinstance(policy, CompiledPolicy) else _RANDOM
        if self._small is None:
            return self._play_in_python(lambda features, _: _choose(data, features, streams, count), seed)
        self._small.reset(seed=seed)
        steps, arrived = _play_compiled(self._small.world, data, streams, count, *self._books)
        features, *others = self._books
        ending = Outcome.SCORED if arrived else Outcome.CUT
        return _game(seed, ending, features[: steps + 1].copy(), *(book[:steps].copy() for book in others))

    def _play_in_python(self, chooser: Chooser, seed: int) -> Game:
        count = self._count
        with self._blame:
            observation, _ = self._small.reset(seed=seed) if self._small else self._env.reset(seed=_short(seed))
            features = self._tidy(observation)
        step = self._small.step if self._small else self._step
        rows, actions, explored, rewards, reward = [features.tobytes()], [], [], [], 0.0
        for _ in range(self._limit):
            action, exploring = chooser(features, reward)
            if type(action) is not int or not 0 <= action < count:
                check_action(action, count)
            features, reward, terminated, truncated, info = step(action)
            rows.append(features.tobytes())
            actions.append(action)
            explored.append(exploring)
            rewards.append(reward)
            if terminated or truncated:
                break
        ending = Outcome.CUT if not terminated else Outcome.SCORED if info.get("is_success") else Outcome.ENDED
        table = np.frombuffer(bytearray().join(rows)).reshape(len(rows), -1)
        return _game(seed, ending, table, actions, explored, rewards)

    def _step(self, action: int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        with self._blame:
            observation, reward, terminated, truncated, info = self._env.step(self._first_action + int(action))
            return self._tidy(observation, float(reward)), float(reward), terminated, truncated, info

    def _tidy(self, observation: ArrayLike, reward: float = 0.0) -> Floats:
        """An observation as a new row of features, each within its range."""
        features = np.array(observation, np.float64).reshape(len(self._low))
        if not _clip(features, self._low, self._high, reward):
            check_finite(features, np.array(reward))
        return features


def _short(seed: int) -> int:
    """Many environments hand their seed to `np.random.seed`, which takes only 32 bits."""
    return seed if seed < 2**32 else int(np.random.SeedSequence(seed).generate_state(1)[0])


def _game(seed: int, ending: Outcome, table: Floats, action: ArrayLike, explored: ArrayLike, reward: ArrayLike) -> Game:
    steps = len(table) - 1
    outcome = np.full(steps, int(Outcome.KEPT))
    outcome[-1] = ending
    return Game(
        seed=seed,
        score=float(np.sum(reward)),
        cycles=steps,
        ending=ending,
        cycle=np.arange(steps),
        actor=np.ones(steps, np.int64),
        features=table[:steps],
        action=np.asarray(action, np.int64),
        explored=np.asarray(explored, np.bool_),
        reward=np.asarray(reward, np.float64),
        duration=np.ones(steps, np.int64),
        outcome=outcome,
        last_features=table[steps],
    )


@kernel
def _clip(features: Floats, low: Floats, high: Floats, reward: float) -> bool:
    """Return whether all is finite. What is not is left as it is."""
    for i in range(len(features)):
        if not np.isfinite(features[i]):
            return False
        features[i] = min(max(features[i], low[i]), high[i])
    return np.isfinite(reward)


@kernel
def _choose(data: Floats, features: Floats, streams: Streams, count: int) -> tuple[int, bool]:
    return ask(data, features, streams) if len(data) else (below(streams, 0, count), False)


@kernel
def _play_compiled(
    world: Floats,
    data: Floats,
    streams: Streams,
    count: int,
    features: Floats,
    action: NDArray[np.int64],
    explored: NDArray[np.bool_],
    reward: Floats,
) -> tuple[int, bool]:
    """Play until the goal is reached or the books are full, and return the steps and whether it was the goal."""
    steps, arrived = 0, False
    while True:
        for i in range(features.shape[1]):
            features[steps, i] = world[OBSERVATION + i]
        if arrived or steps == len(action):
            return steps, arrived
        action[steps], explored[steps] = _choose(data, features[steps], streams, count)
        arrived = advance(world, action[steps])
        reward[steps] = world[REWARD]
        steps += 1
