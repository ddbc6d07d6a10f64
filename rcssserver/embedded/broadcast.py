"""Turning the simulator's state after a step into the messages of players, the trainer and monitors."""

import random
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.landmarks import LANDMARK_X, LANDMARK_Y, N_LANDMARKS
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Record, Records, new_records
from touchline.core.streams import Streams, seed_streams, uniform
from touchline.protocol.messages import versions
from touchline.protocol.messages.display import Figure, Frame
from touchline.protocol.messages.write_senses import (
    ArmState,
    Condition,
    write_fullstate,
    write_hear,
    write_overview,
    write_sense_body,
    write_state,
)
from touchline.protocol.messages.write_sight import NO_ARMS, Angles, SightWriter
from touchline.rcssserver.embedded.arm import Arm, seen_pointing
from touchline.rcssserver.embedded.clients import Player
from touchline.rcssserver.embedded.hearing import speaker_direction
from touchline.rcssserver.embedded.sensors import look, see_now, sense
from touchline.soccer.geometry import direction, length, wrap
from touchline.soccer.vision import add_changes, reduced_chance, seen_distance, view_angle

# Our players use no flag's changes, so the socketless path makes none, and these draws must not disturb its streams.
_STREAMS_OF_THE_FLAGS = 77
# Before version 18, a player who is between these distances may be seen without its team, and beyond them always is.
_TEAM_NEAR, _TEAM_FAR = 40.0, 60.0


class Broadcast:
    """The messages that one world sends. `arms` are those that were ever moved, by slot."""

    def __init__(self, worlds: Records) -> None:
        self._worlds = worlds
        self._world = worlds[0]
        self._players = worlds["players"][0]
        self._visible_angle = float(self._world["params"]["visible_angle"])
        self._percepts = new_records(rec.PERCEPT, 1)
        self._percept = self._percepts[0]
        self._landmarks = new_records(rec.SIGHTING, N_LANDMARKS)
        self._scenes = new_records(rec.SCENE, 1)
        self._streams = np.zeros(MAX_PLAYERS, np.uint64)
        self._chance = random.Random(0)
        self.arms: dict[int, Arm] = {}
        self.name_teams((b"", b""))

    def name_teams(self, teams: Sequence[bytes]) -> None:
        self._teams = tuple(teams)
        names = [team.decode() for team in teams]
        self._sight_writer = cache(lambda side, version: SightWriter(names[side], names[1 - side], version))

    def reseed(self, seed: int) -> None:
        seed_streams(self._streams, seed, _STREAMS_OF_THE_FLAGS)
        self._chance.seed(seed)

    def to_players(
        self, players: Iterable[Player], mode: bytes, orders: Sequence[bytes], speech: Mapping[int, bytes]
    ) -> list[list[bytes]]:
        """This cycle's messages for each player. `orders` is what the trainer said, and `speech` what players did."""
        percept, time, arms = self._percept, int(self._world["time"]), self._arm_states()
        from_trainer = [write_hear(time, b"coach", text) for text in orders]
        everyone, states = [], dict[int, bytes]()
        for player in players:
            slot, version, view = player.slot, player.version, player.view
            saw, has_state = _sense(self._worlds, slot, view.is_synch, self._percepts, self._landmarks, self._streams)
            messages = [write_sense_body(percept, version, view.is_low, arms.get(slot), player.ears.attention)]
            if has_state:
                if version not in states:
                    states[version] = write_state(percept["state"], self._conditions(), arms, version)
                messages.append(write_fullstate(percept, version, view.is_low, arms.get(slot), mode, states[version]))
            if version >= versions.HEARING_AT_STEP:
                messages += from_trainer
                if speech:
                    # Our own players speak the newest version, and must hear what they would without sockets.
                    chance = None if version == versions.NEWEST else self._chance
                    messages += player.ears.hear(self._worlds, time, speech, chance)
            if saw:
                messages.append(self._write_sight(player, arms))
            everyone.append(messages)
        return everyone

    def sight(self, player: Player) -> bytes:
        """What a player sees now, between two steps."""
        _see(self._worlds, player.slot, self._cone(player), self._percepts, self._landmarks, self._streams)
        return self._write_sight(player, self._arm_states())

    def to_trainer(self, version: int, is_reply: bool = False) -> bytes:
        _look(self._worlds, self._scenes)
        kicked = (self._players["did"][self._slots()] == rec.KICK).tolist()
        return write_overview(self._scenes[0], self._teams, kicked, self._arm_states(), version, is_reply)

    def frame(self, players: Iterable[Player], mode: bytes) -> Frame:
        """`players` are all on the pitch, in slot order."""
        world, figures = self._world, {}
        for client, condition in zip(players, self._conditions(), strict=True):
            player = self._players[client.slot]
            pos, vel, _, hits, *_ = player["mover"].item()
            figures[client.slot] = Figure(
                *(pos, vel, float(player["body"]), float(player["neck"])),
                *(self._cone(client), condition, player["counts"].tolist()),
                goalie=bool(player["goalie"]),
                caught=bool(player["did"] == rec.CATCH),
                failed=bool(player["did"] in (rec.KICK, rec.CATCH) and not player["succeeded"]),
                collisions=hits,
                tackle_bits=int(player["tackle_bits"]),
                is_low=client.view.is_low,
            )
        ball_pos, ball_vel, *_ = world["ball"].item()
        return Frame(int(world["time"]), mode, self._teams, ball_pos, ball_vel, figures)

    def pose(self, slot: int) -> tuple[complex, float]:
        """Where a player is, and which way its head points."""
        player = self._players[slot]
        return complex(player["mover"]["pos"]), float(player["body"] + player["neck"])

    def warm_up(self) -> None:
        """Call every compiled function."""
        _sense(self._worlds, 0, True, self._percepts, self._landmarks, self._streams)
        _see(self._worlds, 0, 90.0, self._percepts, self._landmarks, self._streams)
        _lose_far_teams(self._percepts, self._streams, 0)
        self._sight_writer(0, versions.NEWEST).write(self._percepts, self._landmarks)
        self.to_trainer(versions.NEWEST)
        _view_angle(self._worlds, 0)
        speaker_direction(self._worlds, 0, 0)

    def _slots(self) -> np.ndarray:
        return self._world["slots"][: self._world["count"]]

    def _conditions(self) -> list[Condition]:
        slots = self._slots()
        columns = [self._players[name][slots].tolist() for name in ("stamina", "effort", "recovery", "capacity")]
        return list(map(Condition, *columns, (self._players["did"][slots] == rec.KICK).tolist()))

    def _cone(self, player: Player) -> float:
        view = player.view
        return _view_angle(self._worlds, player.slot) if view.is_synch else view.asynchronous_cone(self._visible_angle)

    def _arm_states(self) -> dict[int, ArmState]:
        return {slot: arm.state(*self.pose(slot)) for slot, arm in self.arms.items()}

    def _write_sight(self, player: Player, arms: Mapping[int, ArmState]) -> bytes:
        """The sight that the percept has just been given."""
        if player.version < versions.FAR_TEAM_NAMES:
            _lose_far_teams(self._percepts, self._streams, player.slot)
        seen_arms = self._seen_arms(player.slot, arms) if arms and player.version >= versions.ARM else NO_ARMS
        writer = self._sight_writer(player.slot // MAX_TEAM, player.version)
        return writer.write(self._percepts, self._landmarks, seen_arms, player.view.is_low)

    def _seen_arms(self, slot: int, arms: Mapping[int, ArmState]) -> Angles:
        """Where each player of that sight points. Those who are more than felt are the ones in view, in slot order."""
        angles, (pos, face), slots = NO_ARMS.copy(), self.pose(slot), self._slots()
        in_view = slots[(self._world["targets"]["dist"][1 : 1 + len(slots)] >= 0) & (slots != slot)].tolist()
        sightings = np.flatnonzero(self._percept["players"]["form"][: self._percept["n_players"]] != rec.FELT)
        for other, sighting in zip(in_view, sightings, strict=True):
            if other in arms and arms[other].expires_in:
                distance = abs(self.pose(other)[0] - pos)
                angles[sighting] = seen_pointing(arms[other].on_pitch - face, distance, self._chance)
        return angles


@kernel
def _sense(
    worlds: Records, slot: int, is_synch: bool, percepts: Records, landmarks: Records, streams: Streams
) -> tuple[bool, bool]:
    """Fill the percept after a step, and say whether it has a sight and whether the true state."""
    percept = percepts[0]
    if not is_synch:
        worlds[0].players[slot].unseen_for = 0
    sense(worlds, slot, percept)
    if percept.saw:
        _add_landmarks(worlds[0], slot, percept, landmarks, streams)
    return percept.saw, percept.has_state


@kernel
def _see(worlds: Records, slot: int, cone: float, percepts: Records, landmarks: Records, streams: Streams) -> None:
    see_now(worlds[0], slot, cone, percepts[0])
    _add_landmarks(worlds[0], slot, percepts[0], landmarks, streams)


@kernel
def _add_landmarks(world: Record, slot: int, percept: Record, landmarks: Records, streams: Streams) -> None:
    """Add what a percept's sight leaves out: the changes of near flags, and flags felt outside the cone."""
    params, player = world.params, world.players[slot]
    for i in range(N_LANDMARKS):
        mark = landmarks[i]
        offset = complex(LANDMARK_X[i], LANDMARK_Y[i]) - player.mover.pos
        mark.form, mark.dist = rec.UNSEEN, percept.flag_dist[i]
        if mark.dist >= 0:
            if uniform(streams, slot, 0.0, 1.0) >= reduced_chance(mark.dist):
                add_changes(mark, offset, -player.mover.vel)
        elif length(offset) <= params.visible_distance:
            mark.form, mark.dist = rec.FELT, seen_distance(length(offset), params.quantize_step_l)
            mark.dir = np.rint(wrap(direction(offset) - player.body - player.neck)) + 0.0


@kernel
def _lose_far_teams(percepts: Records, streams: Streams, slot: int) -> None:
    for i in range(percepts[0].n_players):
        sighting = percepts[0].players[i]
        if sighting.dist > _TEAM_NEAR and uniform(streams, slot, _TEAM_NEAR, _TEAM_FAR) < sighting.dist:
            sighting.team = rec.UNKNOWN


@kernel
def _look(worlds: Records, scenes: Records) -> None:
    look(worlds, scenes[0])


@kernel
def _view_angle(worlds: Records, slot: int) -> float:
    return view_angle(worlds[0].params, worlds[0].players[slot].width)
