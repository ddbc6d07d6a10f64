"""A player's senses and mind on the embedded server, with the rest of the pitch arranged by the test."""

import pytest

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.agents.roles.mind import MIND, restart, seat_mind, update
from touchline.core import records as rec
from touchline.core.records import COMMAND, MAX_TEAM, PERCEPT, new_record
from touchline.rcssserver.embedded.sensors import sense
from touchline.rcssserver.embedded.world import join, move_ball, move_player, new_world, step, submit
from touchline.soccer.params import make_params
from touchline.soccer.tasks import load_task


class Pitch:
    """The first learner, at `me` and facing +x, among others who stand where they are put."""

    def __init__(self, task, me=0j, ball=5 + 0j, mates=(), opponents=(), cone=60.0, seed=0):
        self.setup = load_task(task)
        self.rules = self.setup.rules[0]
        self.params = make_params({"visible_angle": cone * 1.5})
        self.worlds = new_world(self.params, seed)
        self.world = self.worlds[0]
        self.roll(ball)
        goalie = MAX_TEAM + len(opponents) - 1 if "goalie" in self.setup.roles else None
        for slot, place in [*enumerate([me, *mates]), *enumerate(opponents, MAX_TEAM)]:
            join(self.worlds, slot, slot == goalie)
            self.put(slot, place)
        self.world.players[0].width = rec.NARROW
        self.mind, self.percept, self.command = new_record(MIND), new_record(PERCEPT), new_record(COMMAND)
        self.command.width = rec.KEEP_VIEW
        seat_mind(self.mind, self.setup, self.params, self.setup.seats()[0], rec.LEFT, 1)
        restart(self.mind)
        self.belief = self.mind.belief
        self.mates = [self.belief.tracks[ME + 1 + i] for i in range(len(mates))]
        self.opponents = [self.belief.tracks[OPPONENTS + i] for i in range(len(opponents))]

    def put(self, slot, place, body=0.0):
        move_player(self.worlds, slot, complex(place), body, 0j)

    def roll(self, place, vel=0j):
        move_ball(self.worlds, complex(place), complex(vel))

    def look(self, neck):
        self.world.players[0].neck = self.belief.neck = neck

    def tick(self, cycles=1):
        """Send `command` once, and let the player take in each cycle that follows."""
        for _ in range(cycles):
            submit(self.worlds, 0, self.command)
            self.belief.done = self.command
            self.command.kind, self.command.neck = rec.NOTHING, 0.0
            step(self.worlds)
            sense(self.worlds, 0, self.percept)
            update(self.mind, self.rules, self.percept)
            self.belief.ball_push = 0j

    @property
    def me(self):
        return self.world.players[0].mover.pos

    @property
    def ball(self):
        return self.world.ball


@pytest.fixture(scope="session")
def pitch():
    return Pitch
