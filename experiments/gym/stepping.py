"""The driver turned inside out: any number of embedded games, each run to its next decision for the caller to make."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from touchline.core.errors import InputError
from touchline.core.game import GOING_ON, MAX_SEED
from touchline.core.kernel import kernel
from touchline.core.records import Records
from touchline.core.streams import Streams, seed_streams
from touchline.experiments.arenas.driver import CALLER
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.match import drop_game
from touchline.experiments.gym.staging import UNSTAGED
from touchline.soccer.tasks import Setup

Mask = NDArray[np.bool_]

# So many games in a row may end before the caller has had a decision to make.
MAX_SKIPPED = 100
_STREAMS_OF_THE_SEEDS = 3
_SEED_MASK = np.uint64(MAX_SEED - 1)


class EmbeddedSteps:
    """Set `actions` and call `advance`. Each game's DECISION in `now`, and its `features`, tell what came of it."""

    def __init__(self, setup: Setup, vision: str, count: int = 1, threads: int = 1) -> None:
        self._matches = matches = EmbeddedMatches(setup, vision, count, threads)
        matches.seat({setup.role: CALLER}, is_logged=False)
        driver, self._cycles = matches.driver, 2 * setup.spec.time_limit + 10
        self.now, self.features = driver.now[:, 0], driver.features[:, 0, : len(setup.task.features)]
        self.actions, self.seeds, self.scenes = (
            self.now["action"],
            driver.tables["seed"],
            matches.records["scenes"][:, 0],
        )
        self.skipped, self._endings, self._is_busy = (
            np.zeros(count, np.int64),
            self.now["ending"],
            driver.tables["is_busy"],
        )

    def restart(self, which: Mask, seeds: Any, staging: Records = UNSTAGED) -> None:
        """Start a game in some places, and run it to its first decision. `seeds` has a seed for each place, or None
        for the one that follows its last."""
        _renew(self._matches.pitches, which)
        for index, seed in enumerate(seeds):
            if seed is not None and which[index]:
                self.seeds[index] = seed
        if staging is not UNSTAGED:
            self._matches.stage(staging, which)
        try:
            self._advance_only(which)
            self._skip_empty_games(which)
        finally:
            if staging is not UNSTAGED:
                self._matches.stage(UNSTAGED)

    def advance(self, starting: Mask | None = None) -> None:
        """Take the actions. Where `starting`, ignore the action and start the next game."""
        if starting is not None:
            _renew(self._matches.pitches, starting)
        self._matches.advance(self._cycles)
        if starting is not None:
            self._skip_empty_games(starting)

    def _advance_only(self, which: Mask) -> None:
        paused = self._is_busy & ~which
        self._is_busy &= which
        try:
            self._matches.advance(self._cycles)
        finally:
            self._is_busy |= paused

    def _skip_empty_games(self, started: Mask) -> None:
        self.skipped.fill(0)
        for _ in range(MAX_SKIPPED):
            if not np.count_nonzero(started := started & (self._endings != GOING_ON)):
                return
            self.skipped += started
            _renew(self._matches.pitches, started)
            self._advance_only(started)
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
def _renew(pitches: Records, which: Mask) -> None:
    for index in range(len(pitches)):
        if which[index]:
            table = pitches[index].match.table
            drop_game(pitches[index].match)
            table.is_busy, table.seed = True, following_seed(table.seed, table.streams[:1])
