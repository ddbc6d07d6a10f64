"""The thinking in a match, with no I/O: the players, the referee, the policy, and the record of its decisions.

Every transport runs the same cycle: fill `percepts` and `scenes`, `think`, then send `orders` and `commands`. This
module only takes turns and keeps the books; nothing that the referee or another player knows reaches a player here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from touchline.agents.roles.mind import LEARNER, MIND, act, describe, must_choose, restart, seat_mind, update
from touchline.agents.roles.play import start_action
from touchline.core import records as rec
from touchline.core.game import Agent, Game, Outcome
from touchline.core.kernel import kernel
from touchline.core.policy import AnyPolicy, CompiledPolicy
from touchline.core.records import COMMAND, ORDERS, PERCEPT, SCENE, Record, Records, layout, new_records
from touchline.core.streams import below, seed_streams
from touchline.experiments.arenas.checks import ask, bind, check_action, check_policy, check_seed
from touchline.soccer.geometry import norm2
from touchline.soccer.physics import reach
from touchline.soccer.tasks import Seat, Setup
from touchline.soccer.tasks.hand_coded import hand_coded
from touchline.soccer.tasks.referee import GOING_ON, PARKED, REFEREE, UNPARKED, judge, park, place, score
from touchline.soccer.tasks.rules import RULES

_RANDOM, _HAND_CODED, _HOLD, _PACKED, _PYTHON = range(5)
_NAMED = {"random": _RANDOM, "hand-coded": _HAND_CODED, "hold": _HOLD}
_STREAMS_OF_THE_POLICY = 2
_KEPT, _RECEIVED = int(Outcome.KEPT), int(Outcome.RECEIVED)

# What a cycle's thinking came to: it is done; it is done and a game has ended; it waits for a Python policy's answer.
DONE, ENDED, ASKING = range(3)

STATE = layout(
    rules=RULES,
    refereed="?",
    referee=REFEREE,
    policy="i8",
    streams=("u8", 1),
    queued="?",  # whether a game waits to start, and its seed
    seed="i8",
    decisions="i8",
    asking="?",  # whether the player in this seat waits for this answer
    seat="i8",
    answer="i8",
)
# Rows of the log, which has a column for each decision.
_CYCLE, _ACTOR, _ACTION, _DURATION, _OUTCOME = range(5)


class Match:
    """The minds of any of a task's players and, if `refereed`, of its trainer."""

    def __init__(
        self, setup: Setup, params: Record, seats: Sequence[tuple[Seat, int, int]] = (), refereed: bool = True
    ) -> None:
        self.setup = setup
        self.percepts, self.commands = new_records(PERCEPT, len(seats)), new_records(COMMAND, len(seats))
        self.scenes, self.orders = new_records(SCENE, 1), new_records(ORDERS, 1)
        self.minds = new_records(MIND, len(seats))
        for i, (seat, side, unum) in enumerate(seats):
            seat_mind(self.minds[i], setup, params, seat, side, unum)
            if not refereed:
                restart(self.minds[i])
        states = new_records(STATE, 1)
        state = states[0]
        state.rules, state.refereed = setup.rules[0], refereed
        state.referee.reach = reach(params)
        # Views of single fields, which Python reads many times faster than attributes of a record.
        self._state = {name: states[name] for name in STATE.names or ()}
        self._referee = {name: states["referee"][name] for name in REFEREE.names or ()}
        self._kind = int(state.rules.kind)

        most = state.rules.time_limit * state.rules.learners + 1
        self._log = np.zeros((5, most), np.int64)
        self._reward, self._explored = np.zeros(most), np.zeros(most, np.bool_)
        self._features = np.zeros((most, state.rules.n_features))
        self.states = states
        self._arrays = (states, self.minds, self.percepts, self.commands, self.scenes, self.orders)
        self._books = (self._log, self._reward, self._explored, self._features)
        self._policy: AnyPolicy = "random"
        self._data = np.zeros(0)
        self._seeds: Iterator[int] = iter(())

    @property
    def learning_side(self) -> int:
        """The side whose players the referee takes for the learners: the left unless set."""
        return int(self._referee["learning_side"][0])

    @learning_side.setter
    def learning_side(self, side: int) -> None:
        self._referee["learning_side"][0] = side

    @property
    def busy(self) -> bool:
        """Whether a game is being played or waits to be."""
        return bool(self._state["queued"][0])

    @property
    def actors(self) -> NDArray[np.int64]:
        """The shirt of whoever made each decision so far, in the game that was placed last."""
        return self._log[_ACTOR, : self._state["decisions"][0]]

    def begin(self, policy: AnyPolicy, seeds: Iterable[int]) -> None:
        """Queue a game for each seed, dropping any in progress. With no referee, just play `policy` from now on."""
        check_policy(policy, self.setup.task, self.setup.policies)
        if isinstance(policy, str):
            self._state["policy"][0] = _NAMED[policy]
        elif isinstance(policy, CompiledPolicy):
            self._state["policy"][0], self._data = _PACKED, bind(policy)
        else:
            self._state["policy"][0] = _PYTHON
        if self._referee["phase"][0] != PARKED:
            self._referee["phase"][0] = UNPARKED
        self._state["asking"][0] = False
        self._policy, self._seeds = policy, iter(seeds)
        self._queue_next()

    def stage(self, staging: Records) -> None:
        """Start later games from these positions, as far as they are given."""
        self._referee["staging"][0] = staging

    def think(self) -> Game | None:
        """Do one cycle's thinking, and return the game if one has just ended."""
        return self.run(think)

    def run(self, cycles: Callable[..., int], *more: object) -> Game | None:
        """Call a kernel that takes the arguments of `think`, and more, until it is no longer ASKING."""
        while (status := cycles(*self._arrays, *self._books, self._data, *more)) == ASKING:
            self._ask(self._state["decisions"].item())
        if status != ENDED:
            return None
        game = self._game()
        self._queue_next()
        return game

    def _ask(self, n: int) -> None:
        """Have the Python policy answer the game's nth decision."""
        features, count = self._features[n].copy(), len(self.setup.task.actions)
        if isinstance(self._policy, Agent):
            reward = self._referee["earned"].item() - self._reward.item(n - 1) if n else 0.0
            action, self._explored[n] = self._policy.choose(features, reward)
        else:
            assert callable(self._policy)
            action, self._explored[n] = self._policy(features), False
        check_action(action, count)
        self._state["answer"][0] = action

    def _queue_next(self) -> None:
        seed = next(self._seeds, None)
        self._state["queued"][0] = seed is not None
        if seed is not None:
            check_seed(seed)
            # A referee starts the policy's stream afresh with each game. Without one it runs on from here.
            self._state["seed"][0] = self._state["streams"][0] = seed

    def _game(self) -> Game:
        count = self._state["decisions"][0]
        cycle, actor, action, duration, outcome = self._log[:, :count].copy()
        features = self._features[: count + 1].copy()
        return Game(
            seed=self._state["seed"].item(),
            score=score(self._kind, self._referee["earned"].item()),
            cycles=self._referee["clock"].item(),
            ending=Outcome(self._referee["ending"].item()),
            cycle=cycle,
            actor=actor,
            features=features[:count],
            action=action,
            explored=self._explored[:count].copy(),
            reward=self._reward[:count].copy(),
            duration=duration,
            outcome=outcome,
            last_features=features[count],
        )


@kernel
def think(
    states: Records,
    minds: Records,
    percepts: Records,
    commands: Records,
    scenes: Records,
    orders: Records,
    log: NDArray[np.int64],
    reward: NDArray[np.float64],
    explored: NDArray[np.bool_],
    features: NDArray[np.float64],
    data: NDArray[np.float64],
) -> int:
    """One cycle's thinking, or after ASKING the rest of it. Players choose in the order of their seats."""
    state = states[0]
    rules, referee = state.rules, state.referee
    if not state.asking:
        state.seat = 0
        for i in range(len(minds)):
            update(minds[i], rules, percepts[i])
        if state.refereed and _referee(state, scenes[0], orders[0]):
            _close_books(state, minds, log, reward, features)
            for i in range(len(minds)):
                act(minds[i], rules, commands[i])
            return ENDED

    in_play = not state.refereed or (referee.phase > PARKED and orders[0].call == rec.NO_CALL)
    for i in range(state.seat, len(minds)):
        mind = minds[i]
        if state.asking or (in_play and must_choose(mind)):
            n = state.decisions
            exploring = False
            if state.asking:
                action, exploring, state.asking = state.answer, explored[n], False
            else:
                describe(mind, rules, features[n])
                if state.policy == _PYTHON:
                    state.asking, state.seat = True, i
                    return ASKING
                if state.policy == _PACKED:
                    action, exploring = ask(data, features[n], state.streams)
                elif state.policy == _RANDOM:
                    action = below(state.streams, 0, rules.n_actions)
                else:
                    action = hand_coded(rules, mind.situation) if state.policy == _HAND_CODED else 0
            start_action(mind, rules.actions[action])
            if state.refereed:
                log[_CYCLE, n], log[_ACTOR, n], log[_ACTION, n] = referee.clock, mind.belief.unum, action
                reward[n], explored[n] = referee.earned, exploring
                state.decisions += 1
        act(mind, rules, commands[i])
    return DONE


@kernel
def _referee(state: Record, scene: Record, orders: Record) -> bool:
    """Give the trainer's orders, and return whether a game has just ended."""
    referee = state.referee
    orders.call = rec.NO_CALL
    if referee.phase == UNPARKED:
        park(referee, scene, orders)
    elif referee.phase != PARKED:
        judge(referee, state.rules, scene)
        if referee.ending != GOING_ON:
            park(referee, scene, orders)
            return True
    elif state.queued:
        place(referee, state.rules, scene, state.seed, orders)
        seed_streams(state.streams, state.seed, _STREAMS_OF_THE_POLICY)
        state.decisions = 0
    return False


@kernel
def _close_books(
    state: Record, minds: Records, log: NDArray[np.int64], reward: NDArray[np.float64], features: NDArray[np.float64]
) -> None:
    """Turn the running totals into each decision's own reward, duration and outcome, and take the last observation."""
    referee, count = state.referee, state.decisions
    log[_CYCLE, count], reward[count] = referee.clock, referee.earned
    for n in range(count):
        reward[n] = reward[n + 1] - reward[n]
        log[_DURATION, n] = log[_CYCLE, n + 1] - log[_CYCLE, n]
        log[_OUTCOME, n] = _KEPT if log[_ACTOR, n + 1] == log[_ACTOR, n] else _RECEIVED
    if count:
        log[_OUTCOME, count - 1] = referee.ending
    closest, least = -1, np.inf
    for i in range(len(minds)):
        distance = norm2(minds[i].belief.ball.pos - minds[i].belief.pos)
        if minds[i].role == LEARNER and distance < least:
            closest, least = i, distance
    if closest >= 0:
        describe(minds[closest], state.rules, features[count])
