"""Write what a server tells its players and its trainer each cycle, apart from `see`. Messages carry no closing NUL."""

from collections.abc import Sequence
from typing import NamedTuple

from touchline.core.records import (
    CATCH,
    CHANGE_VIEW,
    DASH,
    HIT_BALL,
    HIT_PLAYER,
    HIT_POST,
    KICK,
    MOVE,
    SAY,
    TURN,
    TURN_NECK,
    Record,
)

SIDES = (b"l", b"r")
VIEWS = (b"narrow", b"normal", b"wide")

_HITS = ((HIT_BALL, b"(ball)"), (HIT_PLAYER, b"(player)"), (HIT_POST, b"(post)"))
_COLLISIONS = [b" ".join(word for bit, word in _HITS if bits & bit) or b"none" for bits in range(8)]
_ARM = b"(arm (movable 0) (expires 0) (target 0 0) (count 0))"
_SENSE_BODY = (
    b"(sense_body %d (view_mode high %b) (stamina %g %g %g) (speed %g %d) (head_angle %d) (kick %d) (dash %d) "
    b"(turn %d) (say %d) (turn_neck %d) (catch %d) (move %d) (change_view %d) (change_focus 0) "
    + _ARM
    + b" (focus (target none) (count 0)) (tackle (expires 0) (count 0)) (collision %b) (foul (charged 0) (card none)) "
    b"(focus_point 0 0))"
)
_FULLSTATE = b"(fullstate %d (pmode %b) (vmode high %b) (count %d %d %d %d %d %d %d %d 0) " + _ARM + b" (score 0 0) %b)"


class Condition(NamedTuple):
    """What `fullstate` and `see_global` tell of a player beyond its place in a scene."""

    stamina: float
    effort: float
    recovery: float
    capacity: float
    kicked: bool


def write_sense_body(percept: Record) -> bytes:
    """`(sense_body T …)`."""
    time, view, stamina, effort, capacity, speed, speed_dir, neck, collisions, counts, *_ = percept.item()
    n = counts.tolist()
    return _SENSE_BODY % (
        *(time, VIEWS[view], stamina, effort, capacity, speed, speed_dir, neck),
        *(n[KICK], n[DASH], n[TURN], n[SAY], n[TURN_NECK], n[CATCH], n[MOVE], n[CHANGE_VIEW]),
        _COLLISIONS[collisions],
    )


def write_state(scene: Record, conditions: Sequence[Condition]) -> bytes:
    """The ball and the players in a `fullstate`, which are the same for everyone."""
    parts = [_ball(scene)]
    for (side, unum, goalie, pos, vel, body, neck), condition in zip(_bodies(scene), conditions, strict=True):
        parts.append(
            b"((p %b %d %b0) %g %g %g %g %g %g (focus_point 0 0) (stamina %g %g %g %g)%b)"
            % (
                *(SIDES[side], unum, b"g " * goalie, pos.real, pos.imag, vel.real, vel.imag, body, neck),
                *(*condition[:4], b" k" * condition.kicked),
            )
        )
    return b" ".join(parts)


def write_fullstate(percept: Record, mode: bytes, state: bytes) -> bytes:
    """`(fullstate T …)` around the text from `write_state`."""
    return _FULLSTATE % (
        percept["time"],
        mode,
        VIEWS[percept["width"]],
        *logged_counts(percept["counts"].tolist()),
        state,
    )


def logged_counts(n: Sequence[int]) -> tuple[int, ...]:
    """A player's command counts in the order of `fullstate` and of game logs."""
    return n[KICK], n[DASH], n[TURN], n[CATCH], n[MOVE], n[TURN_NECK], n[CHANGE_VIEW], n[SAY]


def write_overview(opening: bytes, scene: Record, teams: Sequence[bytes], kicked: Sequence[bool]) -> bytes:
    """The trainer's view, whose `opening` is `see_global` or `ok look`. Its angles are in whole degrees."""
    parts = [b"(%b %d ((g r) 52.5 0) ((g l) -52.5 0)" % (opening, scene["time"]), _ball(scene)]
    for (side, unum, goalie, pos, vel, body, neck), has_kicked in zip(_bodies(scene), kicked, strict=True):
        parts.append(
            b'((p "%b" %d%b) %g %g %g %g %d %d%b)'
            % (
                *(teams[side], unum, b" goalie" * goalie, pos.real, pos.imag, vel.real, vel.imag),
                *(round(body), round(neck), b" k" * has_kicked),
            )
        )
    return b" ".join(parts) + b")"


def write_hear(time: int, speaker: bytes, text: bytes) -> bytes:
    """A spoken message. The speaker is `self`, `coach`, `DIR our UNUM`, `DIR opp`, or for the trainer `(p "A" 1)`."""
    return b'(hear %d %b "%b")' % (time, speaker, text)


def write_referee(time: int, words: bytes, *, to_trainer: bool) -> bytes:
    """The referee's call, which the trainer hears in another word order."""
    return (b"(hear referee %d %b)" if to_trainer else b"(hear %d referee %b)") % (time, words)


def _ball(scene: Record) -> bytes:
    pos, vel = complex(scene["ball_pos"]), complex(scene["ball_vel"])
    return b"((b) %g %g %g %g)" % (pos.real, pos.imag, vel.real, vel.imag)


def _bodies(scene: Record) -> list[tuple]:
    return scene["players"][: scene["count"]].tolist()
