"""Turning the simulator's state after a step into the messages of players, the trainer and monitors."""

from collections.abc import Mapping, Sequence

import numpy as np

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.landmarks import LANDMARK_X, LANDMARK_Y, N_LANDMARKS
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Records, new_records
from touchline.core.streams import Streams, seed_streams, uniform
from touchline.protocol.messages.display import Figure, Frame
from touchline.protocol.messages.write_senses import (
    Condition,
    write_fullstate,
    write_hear,
    write_overview,
    write_sense_body,
    write_state,
)
from touchline.protocol.messages.write_sight import SightWriter
from touchline.rcssserver.embedded.sensors import HEARING_RANGE, look, sense
from touchline.soccer.geometry import direction, length, wrap
from touchline.soccer.vision import add_changes, reduced_chance, seen_distance, view_angle

# Our players use no flag's changes, so the socketless path makes none, and these draws must not disturb its streams.
_STREAMS_OF_THE_FLAGS = 77


class Broadcast:
    """The messages that one world sends."""

    def __init__(self, worlds: Records) -> None:
        self._worlds = worlds
        self._world = worlds[0]
        self._players = worlds["players"][0]
        self._percepts = new_records(rec.PERCEPT, 1)
        self._percept = self._percepts[0]
        self._landmarks = new_records(rec.SIGHTING, N_LANDMARKS)
        self._scenes = new_records(rec.SCENE, 1)
        self._streams = np.zeros(MAX_PLAYERS, np.uint64)
        self.name_teams((b"", b""))

    def name_teams(self, teams: Sequence[bytes]) -> None:
        self._teams = tuple(teams)
        left, right = (team.decode() for team in teams)
        self._sights = SightWriter(left, right), SightWriter(right, left)

    def reseed(self, seed: int) -> None:
        seed_streams(self._streams, seed, _STREAMS_OF_THE_FLAGS)

    def to_players(
        self, slots: Sequence[int], mode: bytes, orders: Sequence[bytes], speech: Mapping[int, bytes]
    ) -> list[list[bytes]]:
        """This cycle's messages for each slot. `orders` is what the trainer said, and `speech` what players did."""
        percept, time = self._percept, int(self._world["time"])
        from_trainer = [write_hear(time, b"coach", text) for text in orders]
        everyone, state = [], b""
        for slot in slots:
            saw, has_state = _sense(self._worlds, slot, self._percepts, self._landmarks, self._streams)
            messages = [write_sense_body(percept)]
            if has_state:
                state = state or write_state(percept["state"], self._conditions())
                messages.append(write_fullstate(percept, mode, state))
            messages += from_trainer
            if speech:
                messages += self._hearing(time, slot, speech)
            if saw:
                messages.append(self._sights[slot // MAX_TEAM].write(self._percepts, self._landmarks))
            everyone.append(messages)
        return everyone

    def to_trainer(self, opening: bytes) -> bytes:
        _look(self._worlds, self._scenes)
        kicked = (self._players["did"][self._slots()] == rec.KICK).tolist()
        return write_overview(opening, self._scenes[0], self._teams, kicked)

    def frame(self, mode: bytes) -> Frame:
        world, figures = self._world, {}
        for slot, condition in zip(self._slots().tolist(), self._conditions(), strict=True):
            player = self._players[slot]
            pos, vel, _, hits, *_ = player["mover"].item()
            figures[slot] = Figure(
                *(pos, vel, float(player["body"]), float(player["neck"])),
                *(_view_angle(self._worlds, slot), condition, player["counts"].tolist()),
                goalie=bool(player["goalie"]),
                caught=bool(player["did"] == rec.CATCH),
                failed=bool(player["did"] in (rec.KICK, rec.CATCH) and not player["succeeded"]),
                collisions=hits,
            )
        ball_pos, ball_vel, *_ = world["ball"].item()
        return Frame(int(world["time"]), mode, self._teams, ball_pos, ball_vel, figures)

    def warm_up(self) -> None:
        """Call every compiled function."""
        _sense(self._worlds, 0, self._percepts, self._landmarks, self._streams)
        self._sights[0].write(self._percepts, self._landmarks)
        self.to_trainer(b"")
        _view_angle(self._worlds, 0)
        _speaker_direction(self._worlds, 0, 0)

    def _slots(self) -> np.ndarray:
        return self._world["slots"][: self._world["count"]]

    def _conditions(self) -> list[Condition]:
        slots = self._slots()
        columns = [self._players[name][slots].tolist() for name in ("stamina", "effort", "recovery", "capacity")]
        return list(map(Condition, *columns, (self._players["did"][slots] == rec.KICK).tolist()))

    def _hearing(self, time: int, slot: int, speech: Mapping[int, bytes]) -> list[bytes]:
        """Its own words, the teammate whom the percept names, and the first opponent in range."""
        messages = [write_hear(time, b"self", speech[slot])] if slot in speech else []
        side = slot // MAX_TEAM
        if unum := int(self._percept["heard_from"]):
            speaker = side * MAX_TEAM + unum - 1
            angle, _ = _speaker_direction(self._worlds, slot, speaker)
            messages.append(write_hear(time, b"%d our %d" % (angle, unum), speech[speaker]))
        for speaker, text in speech.items():
            if speaker // MAX_TEAM != side:
                angle, in_range = _speaker_direction(self._worlds, slot, speaker)
                if in_range:
                    return [*messages, write_hear(time, b"%d opp" % angle, text)]
        return messages


@kernel
def _sense(worlds: Records, slot: int, percepts: Records, landmarks: Records, streams: Streams) -> tuple[bool, bool]:
    """Fill the percept, and add what it leaves out: the changes of near flags, and flags felt outside the cone."""
    percept, params, player = percepts[0], worlds[0].params, worlds[0].players[slot]
    sense(worlds, slot, percept)
    for i in range(N_LANDMARKS if percept.saw else 0):
        mark = landmarks[i]
        offset = complex(LANDMARK_X[i], LANDMARK_Y[i]) - player.mover.pos
        mark.form, mark.dist = rec.UNSEEN, percept.flag_dist[i]
        if mark.dist >= 0:
            if uniform(streams, slot, 0.0, 1.0) >= reduced_chance(mark.dist):
                add_changes(mark, offset, -player.mover.vel)
        elif length(offset) <= params.visible_distance:
            mark.form, mark.dist = rec.FELT, seen_distance(length(offset), params.quantize_step_l)
            mark.dir = np.rint(wrap(direction(offset) - player.body - player.neck)) + 0.0
    return percept.saw, percept.has_state


@kernel
def _look(worlds: Records, scenes: Records) -> None:
    look(worlds, scenes[0])


@kernel
def _view_angle(worlds: Records, slot: int) -> float:
    return view_angle(worlds[0].params, worlds[0].players[slot].width)


@kernel
def _speaker_direction(worlds: Records, slot: int, speaker: int) -> tuple[float, bool]:
    """A speaker's direction from a listener's body, and whether it is within earshot."""
    listener = worlds[0].players[slot]
    offset = worlds[0].players[speaker].mover.pos - listener.mover.pos
    return wrap(direction(offset) - listener.body), length(offset) <= HEARING_RANGE
