"""The arena with no sockets: the simulator hands records straight to the players, inside one compiled loop."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Game
from touchline.core.kernel import kernel
from touchline.core.policy import AnyPolicy
from touchline.core.records import LEFT, MAX_TEAM, RIGHT, Records
from touchline.experiments.arenas.match import ASKING, ENDED, Match, think
from touchline.rcssserver.embedded.sensors import look, sense
from touchline.rcssserver.embedded.world import join, new_world, obey, step, submit
from touchline.soccer.params import make_params
from touchline.soccer.tasks import Setup


class EmbeddedArena:
    """One task on the embedded server."""

    missed_cycles = 0  # the simulator waits for every player

    def __init__(self, setup: Setup, vision: str = "noisy") -> None:
        params = make_params(setup.server_options(vision))
        self.worlds = new_world(params)
        self.worlds[0].spare_sights = True
        seats, shirts = [], {LEFT: 0, RIGHT: 0}
        for seat in setup.seats():
            side = LEFT if seat.role == setup.roles[0] else RIGHT
            join(self.worlds, side * MAX_TEAM + shirts[side], seat.goalie)
            shirts[side] += 1
            seats.append((seat, side, shirts[side]))
        self.match = Match(setup, params, seats)
        self.advance(0)  # compiles, or loads the compiled code

    def play(self, policy: AnyPolicy, seeds: Sequence[int]) -> list[Game]:
        """Play a game for each seed."""
        self.match.begin(policy, seeds)
        games = []
        while self.match.busy:
            if game := self.advance(10_000):
                games.append(game)
        return games

    def advance(self, cycles: int) -> Game | None:
        """Run so many cycles of what the match has queued, or fewer if a game ends, and return that game."""
        return self.match.run(run_cycles, self.worlds, cycles)


@kernel
def run_cycles(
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
    worlds: Records,
    cycles: int,
) -> int:
    """Run so many cycles, or until a game ends or a Python policy is asked."""
    slots, status = worlds[0].slots, 0
    for _ in range(cycles):
        if not states[0].asking:
            look(worlds, scenes[0])
            for i in range(len(minds)):
                sense(worlds, slots[i], percepts[i])
        status = think(states, minds, percepts, commands, scenes, orders, log, reward, explored, features, data)
        if status == ASKING:
            break
        obey(worlds, orders[0])
        for i in range(len(minds)):
            submit(worlds, slots[i], commands[i])
        step(worlds)
        if status == ENDED:
            break
    return status
