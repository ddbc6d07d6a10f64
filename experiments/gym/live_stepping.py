"""What `EmbeddedSteps` is, for one game on a live server. While the caller thinks, the arena's loop waits for it."""

import warnings
from contextlib import ExitStack
from queue import SimpleQueue
from threading import Thread

import numpy as np

from touchline.core.errors import InputError, TouchlineError
from touchline.core.game import Floats
from touchline.core.kernel import kernel
from touchline.core.records import Records
from touchline.experiments.arenas import open_arena
from touchline.experiments.arenas.embedded import tuned_rule
from touchline.experiments.arenas.live.arena import GameDropped, LiveArena
from touchline.experiments.arenas.match import Match
from touchline.experiments.gym import exchange as x
from touchline.experiments.gym.options import EnvOptions
from touchline.experiments.gym.stepping import Steps, write_states
from touchline.soccer.params import make_params


class LiveSteps(Steps):
    def __init__(self, options: EnvOptions, count: int, only_one: bool) -> None:
        super().__init__(options, count, only_one)
        # A server would not wait for the policies to be checked, or for anything to be compiled.
        trial = Match(self.setup, make_params(), [(seat, 0, seat.shirt) for seat in self.setup.seats()], tuned_rule)
        trial.seat(self.policies)
        self.matches, self._row = trial.records, np.zeros(self.observations.shape[2])
        _take_actions(self.matches[:0], self.games, self._agents, self.commands)
        _show(self.matches[:0], self.games, self._agents, self.observations, self._bounds, self._row)
        write_states(self.matches[:0], np.zeros((0, 0)))
        self._stack, self._is_running = ExitStack(), False
        self._answers: SimpleQueue[bool] = SimpleQueue()  # whether to go on
        self._events: SimpleQueue[bool | BaseException] = SimpleQueue()  # whether the game goes on
        self._arena: LiveArena | None = None
        self._open()

    def _open(self) -> LiveArena:
        if self._arena is None:
            arena = self._stack.enter_context(open_arena(self.setup, self.options.arena, warnings.warn))
            assert isinstance(arena, LiveArena)
            self._arena, self._missed = arena, 0
        return self._arena

    def close(self) -> None:
        self._drop()
        super().close()
        self._arena = None
        self._stack.close()

    def _move(self, staging: Records) -> None:
        arena = self._open()
        if self.games[0].order == x.START:
            self._drop()
            self.games[0].order, self._is_running = x.GO_ON, True
            self._answers, self._events = SimpleQueue(), SimpleQueue()
            Thread(target=self._play, args=(arena, staging), name="live game", daemon=True).start()
        else:
            self._answers.put(True)
        event = self._events.get()
        self._is_running = self.games[0].in_play = event is True
        if isinstance(event, BaseException):
            # Let go of a server that has failed, so that the next reset begins with another.
            if isinstance(event, TouchlineError) and not isinstance(event, InputError):
                self.close()
            raise event
        if arena.missed_cycles > self._missed:
            self._missed = arena.missed_cycles
            warnings.warn(
                "The server went on without the players. It waits 1.25 s for a step in synch mode, and less than a "
                "cycle in real time. Step sooner, or use the embedded server, which waits for ever.",
                stacklevel=3,
            )

    def _drop(self) -> None:
        """Give up the game in play, if there is one."""
        if self._is_running:
            self._answers.put(False)
            # After an interrupted step, a question that nobody heard may come first.
            while self._events.get() is True:
                pass
            self._is_running = False

    # All below runs in other threads.

    def _play(self, arena: LiveArena, staging: Records) -> None:
        def prepare(match: Match) -> None:
            match.stage(staging)
            match.records["asks_every_cycle"] |= self._is_filming

        try:
            arena.play_once(self.policies, int(self.games[0].seed), prepare, self._ask)
            self._events.put(False)
        except BaseException as error:
            self._events.put(error)

    def _ask(self, match: Match) -> None:
        """Called whenever the match stops for Python, and at the game's end."""
        _show(match.records, self.games, self._agents, self.observations, self._bounds, self._row)
        self.matches.view(np.uint8)[:] = match.records.view(np.uint8)
        if self._is_filming:
            self._film(np.ones(1, np.bool_))
        if self.games[0].order == x.WAIT and self.games[0].in_play:
            self._events.put(True)
            if not self._answers.get():
                raise GameDropped
            _take_actions(match.records, self.games, self._agents, self.commands)


@kernel
def _take_actions(matches: Records, games: Records, agents: Records, commands: Floats) -> None:
    for index in range(len(matches)):
        x.take_actions(matches[index], games[index], agents[index], commands[:, index])


@kernel
def _show(
    matches: Records, games: Records, agents: Records, observations: np.ndarray, bounds: Floats, scratch: Floats
) -> None:
    for index in range(len(matches)):
        x.show(matches[index], games[index], agents[index], observations[index], bounds, scratch)
