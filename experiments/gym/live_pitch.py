"""A game on a live server, turned inside out: the arena asks an agent, and here the caller is the agent."""

import warnings
from queue import SimpleQueue
from threading import Thread

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Agent, Game
from touchline.core.records import SCENE, Records, new_records
from touchline.experiments.arenas.live.arena import GameDropped, LiveArena
from touchline.experiments.arenas.match import Match
from touchline.experiments.gym import pitches
from touchline.experiments.gym.pitches import CLOCK, EARNED, MAX_SKIPPED, OBSERVATION, following_seed, no_decision
from touchline.soccer.tasks.referee import GOING_ON

_DROP = -1


class LivePitch(Agent):
    """What `Pitches` is for one embedded game. While the caller thinks, the arena's loop waits in `choose`."""

    def __init__(self, arena: LiveArena, features: int) -> None:
        self.actions, self.seeds, self.scenes = np.zeros(1, np.int64), np.zeros(1, np.int64), new_records(SCENE, 1)
        self.news = np.zeros((1, OBSERVATION + features))
        self._arena, self._in_play, self._missed = arena, False, 0
        self._answers: SimpleQueue[int] = SimpleQueue()
        self._events: SimpleQueue[NDArray[np.float64] | Game | BaseException] = SimpleQueue()

    def restart(self, seeds: list[int | None], staging: Records) -> None:
        self.drop()
        if seeds[0] is not None:
            self.seeds[0] = seeds[0]
        for skipped in range(MAX_SKIPPED):
            self._answers, self._events, self._in_play = SimpleQueue(), SimpleQueue(), True
            Thread(target=self._play, args=(int(self.seeds[0]), staging), name="live game", daemon=True).start()
            self._await_news()
            if self._in_play:
                self.news[0, [pitches.REWARD, pitches.DURATION, pitches.SKIPPED]] = 0, 0, skipped
                return
        raise no_decision()

    def advance(self) -> None:
        self._answers.put(int(self.actions[0]))
        self._await_news()
        if self._arena.missed_cycles > self._missed:
            self._missed = self._arena.missed_cycles
            warnings.warn(
                "The server went on without the players. It waits 1.25 s for a step in synch mode, and less than a "
                "cycle in real time. Step sooner, or use the embedded server, which waits for ever.",
                stacklevel=2,
            )

    def drop(self) -> None:
        """Give up the game in play, if there is one."""
        if self._in_play:
            self._answers.put(_DROP)
            # After an interrupted step, a question that nobody heard may come first.
            while isinstance(self._events.get(), np.ndarray):
                pass
            self._end()

    def _await_news(self) -> None:
        event, row = self._events.get(), self.news[0]
        if not isinstance(event, np.ndarray):
            self._end()
        if isinstance(event, BaseException):
            raise event
        earned, clock = self._totals
        ending, features = (event.ending, event.last_features) if isinstance(event, Game) else (GOING_ON, event)
        row[:] = earned - row[EARNED], clock - row[CLOCK], ending, earned, clock, 0, *features

    def _end(self) -> None:
        self._in_play = False
        self.seeds[0] = following_seed(self.seeds[0], np.zeros(1, np.uint64))

    # All below runs in other threads.

    def _play(self, seed: int, staging: Records) -> None:
        def before_thinking(match: Match) -> None:
            match.stage(staging)
            self.scenes[:], self._match = match.scenes, match

        try:
            game = self._arena.play_once(self, seed, before_thinking)
            self._note_totals()
            self._events.put(game)
        except BaseException as error:
            self._events.put(error)

    def _note_totals(self) -> None:
        referee = self._match.states[0].referee
        self._totals = float(referee.earned), int(referee.clock)

    def choose(self, features: NDArray[np.float64], reward: float) -> tuple[int, bool]:
        self._note_totals()
        self._events.put(features)
        if (action := self._answers.get()) == _DROP:
            raise GameDropped
        return action, False
