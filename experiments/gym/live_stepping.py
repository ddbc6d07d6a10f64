"""What `EmbeddedSteps` is, for one game on a live server. While the caller thinks, the arena's loop waits for it."""

import warnings
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numpy as np

from touchline.core.game import GOING_ON
from touchline.core.records import SCENE, Records, new_records
from touchline.experiments.arenas.driver import CALLER
from touchline.experiments.arenas.live.arena import GameDropped, LiveArena
from touchline.experiments.arenas.match import Match
from touchline.experiments.arenas.trajectories import DECISION
from touchline.experiments.gym.stepping import MAX_SKIPPED, Mask, following_seed, no_decision

_DROP = -1


class LiveSteps:
    def __init__(self, arena: LiveArena) -> None:
        self.now, self.features = new_records(DECISION, 1), np.zeros((1, len(arena.setup.task.features)))
        self.actions, self.seeds, self.skipped = np.zeros((3, 1), np.int64)
        self.scenes = new_records(SCENE, 1)
        self._arena, self._in_play, self._missed = arena, False, 0
        self._answers: SimpleQueue[int] = SimpleQueue()
        self._events: SimpleQueue[int | BaseException] = SimpleQueue()  # endings, GOING_ON among them

    def restart(self, which: Mask, seeds: Any, staging: Records) -> None:
        self.drop()
        for skipped in range(MAX_SKIPPED):
            is_given = seeds[0] is not None and not skipped
            self.seeds[0] = seeds[0] if is_given else following_seed(self.seeds[0], np.zeros(1, np.uint64))
            self._answers, self._events, self._in_play, self.skipped[0] = SimpleQueue(), SimpleQueue(), True, skipped
            Thread(target=self._play, args=(int(self.seeds[0]), staging), name="live game", daemon=True).start()
            self._await_decision()
            if self._in_play:
                return
        raise no_decision()

    def advance(self) -> None:
        self._answers.put(int(self.actions[0]))
        self._await_decision()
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
            while self._events.get() == GOING_ON:
                pass
            self._in_play = False

    def _await_decision(self) -> None:
        event = self._events.get()
        self._in_play = event == GOING_ON
        if isinstance(event, BaseException):
            raise event

    # All below runs in other threads.

    def _play(self, seed: int, staging: Records) -> None:
        try:
            self._arena.play_once({self._arena.setup.role: CALLER}, seed, staging, self._show)
            self._events.put(int(self.now["ending"][0]))
        except BaseException as error:
            self._events.put(error)

    def _show(self, match: Match) -> None:
        """Called at each of the caller's decisions, and at the game's end."""
        now = match.driver.now[:, 0]
        if match.driver.tables["is_busy"][0] and not match.driver.is_waiting[0, 0]:  # another policy is being asked
            return
        self.now[:], self.scenes[:] = now, match.scenes
        self.features[:] = match.driver.features[:, 0, : self.features.shape[1]]
        if now["ending"][0] == GOING_ON:
            self._events.put(GOING_ON)
            now["action"] = action = self._answers.get()
            if action == _DROP:
                raise GameDropped
