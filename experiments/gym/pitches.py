"""Any number of embedded games, each run to its next decision by one compiled call."""

import numpy as np
from numpy.typing import NDArray

from touchline.agents.roles.mind import MIND
from touchline.core.errors import InputError
from touchline.core.game import MAX_SEED
from touchline.core.kernel import kernel
from touchline.core.records import COMMAND, MAX_PLAYERS, ORDERS, PERCEPT, SCENE, Record, Records, layout, new_records
from touchline.core.streams import Streams, seed_streams
from touchline.experiments.arenas.embedded import EmbeddedArena, run_cycles
from touchline.experiments.arenas.match import ASKING, STATE
from touchline.experiments.gym.staging import UNSTAGED
from touchline.rcssserver.embedded.state import WORLD
from touchline.soccer.tasks.referee import GOING_ON, PARKED, UNPARKED
from touchline.soccer.tasks.rules import MAX_FEATURES

# So many games in a row may end before anybody has had the ball.
MAX_SKIPPED = 100
_STREAMS_OF_THE_SEEDS = 3
_SEED_MASK = np.uint64(MAX_SEED - 1)

# The columns of `Pitches.news`, which the observation follows.
REWARD, DURATION, ENDING, EARNED, CLOCK, SKIPPED, OBSERVATION = range(7)

# All the arguments of `run_cycles` in one record, since Python pays for each array that it hands over. No record of a
# game is kept, so the books have room for just the last decision and the next.
_PITCH = layout(
    states=(STATE, 1),
    scenes=(SCENE, 1),
    orders=(ORDERS, 1),
    worlds=(WORLD, 1),
    log=("i8", (5, 2)),
    reward=("f8", 2),
    explored=("u1", 2),  # Numba has no nested arrays of Booleans
    features=("f8", (2, MAX_FEATURES)),
    action="i8",
    in_play="?",
    seed="i8",  # of the game in play, or else of the next
    streams=("u8", 1),
    minds=(MIND, MAX_PLAYERS),
    percepts=(PERCEPT, MAX_PLAYERS),
    commands=(COMMAND, MAX_PLAYERS),
)


class Pitches:
    """Copies of an arena. Set `actions` and call `advance`, and each one's row of `news` tells what came of it."""

    def __init__(self, arena: EmbeddedArena, count: int) -> None:
        match = arena.match
        match.begin(lambda features: 0, ())  # any Python policy, so that the compiled loop stops at each decision
        self._pitches = pitches = new_records(_PITCH, count)
        pitches["states"], pitches["worlds"] = match.states, arena.worlds
        pitches["minds"][:, : len(match.minds)] = match.minds
        self.actions, self.seeds, self.scenes = pitches["action"], pitches["seed"], pitches["scenes"][:, 0]
        self.news = np.zeros((count, OBSERVATION + len(match.setup.task.features)))
        self._in_play, self._staging = pitches["in_play"], pitches["states"]["referee"]["staging"][:, 0]

    def restart(self, seeds: list[int | None], staging: Records) -> None:
        """Drop the games in play and start others, each from its seed or else from the one that follows its last."""
        for index, seed in enumerate(seeds):
            if seed is not None:
                self.seeds[index] = seed
            elif self._in_play[index]:
                self.seeds[index] = following_seed(self.seeds[index], np.zeros(1, np.uint64))
        self._in_play.fill(False)
        if staging is UNSTAGED:
            return self.advance()
        self._staging[:] = staging
        try:
            self.advance()
        finally:
            self._staging[:] = UNSTAGED

    def advance(self) -> None:
        """A pitch whose game has ended ignores its action, and starts the next."""
        if not _advance_all(self._pitches, self.news):
            raise no_decision()


def no_decision() -> InputError:
    return InputError(
        f"{MAX_SKIPPED} games in a row ended before a learner had the ball. Start the ball nearer to one of them."
    )


@kernel
def following_seed(seed: int, scratch: Streams) -> int:
    """Not the next number, since neighbouring environments are seeded with those."""
    seed_streams(scratch, seed, _STREAMS_OF_THE_SEEDS)
    return int(np.int64(scratch[0] & _SEED_MASK))


@kernel
def _advance_all(pitches: Records, news: NDArray[np.float64]) -> bool:
    """Return whether every game that was to start has come to a decision."""
    for index in range(len(pitches)):
        pitch, row = pitches[index], news[index]
        state = pitch.states[0]
        referee = state.referee
        is_starting, skipped = not pitch.in_play, 0
        if is_starting:
            state.asking, state.queued = False, True
            if referee.phase != PARKED:
                referee.phase = UNPARKED
        while True:
            state.seed, state.answer, state.decisions = pitch.seed, pitch.action, 0
            pitch.in_play = _run(pitch) == ASKING
            if not pitch.in_play:
                pitch.seed = following_seed(pitch.seed, pitch.streams)
            if pitch.in_play or not is_starting:
                break
            skipped += 1
            if skipped == MAX_SKIPPED:
                return False
        row[REWARD] = 0.0 if is_starting else referee.earned - row[EARNED]
        row[DURATION] = 0.0 if is_starting else referee.clock - row[CLOCK]
        row[ENDING] = GOING_ON if pitch.in_play else referee.ending
        row[EARNED], row[CLOCK], row[SKIPPED] = referee.earned, referee.clock, skipped
        for i in range(len(row) - OBSERVATION):
            row[OBSERVATION + i] = pitch.features[state.decisions, i]
    return True


@kernel
def _run(pitch: Record) -> int:
    rules = pitch.states[0].rules
    seats = rules.learners + rules.opponents
    return run_cycles(
        pitch.states[:],
        pitch.minds[:seats],
        pitch.percepts[:seats],
        pitch.commands[:seats],
        pitch.scenes[:],
        pitch.orders[:],
        pitch.log[:],
        pitch.reward[:],
        pitch.explored[:].view(np.bool_),
        pitch.features[:],
        pitch.reward[:0],
        pitch.worlds[:],
        2 * rules.time_limit,
    )
