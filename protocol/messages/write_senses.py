"""Write what a server tells its players and its trainer each cycle, apart from `see`. Messages carry no closing NUL."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from touchline.core.records import (
    CATCH,
    CHANGE_VIEW,
    DASH,
    HIT_BALL,
    HIT_PLAYER,
    HIT_POST,
    KICK,
    MAX_TEAM,
    MOVE,
    SAY,
    TACKLE,
    TURN,
    TURN_NECK,
    Record,
)
from touchline.protocol.messages import versions

SIDES = (b"l", b"r")
VIEWS = (b"narrow", b"normal", b"wide")
QUALITIES = (b"high", b"low")

_HITS = ((HIT_BALL, b"(ball)"), (HIT_PLAYER, b"(player)"), (HIT_POST, b"(post)"))
_COLLISIONS = [b" ".join(word for bit, word in _HITS if bits & bit) or b"none" for bits in range(8)]
_SENSE_BODY = (
    b"(sense_body %d (view_mode %b %b) (stamina %g %g%b) (speed %g %d) (head_angle %d) (kick %d) (dash %d) "
    b"(turn %d) (say %d) (turn_neck %d) (catch %d) (move %d) (change_view %d)%b%b%b)"
)
_ARM = b"(arm (movable %d) (expires %d) (target %g %d) (count %d))"
_ARM_AT_REST = _ARM % (0, 0, 0, 0, 0)


class Condition(NamedTuple):
    """What `fullstate` and `see_global` tell of a player beyond its place in a scene."""

    stamina: float
    effort: float
    recovery: float
    capacity: float
    kicked: bool


class ArmState(NamedTuple):
    """What a player is told of its arm, and others of where it points. It points while `expires_in` is above 0."""

    movable_in: int
    expires_in: int
    moves: int
    distance: float = 0.0
    from_face: float = 0.0  # the direction of what it points at, relative to its head
    on_pitch: float = 0.0  # the same direction in the trainer's frame


def write_sense_body(percept: Record, version: int, is_low: bool, arm: ArmState | None, attention: bytes) -> bytes:
    """`(sense_body T …)`. `attention` is from `write_attention`, and `arm` is None if it was never moved."""
    time, view, stamina, effort, capacity, speed, speed_dir, neck, collisions, down_for, counts, *_ = percept.item()
    n, middle = counts.tolist(), b""
    if version >= versions.ARM:
        pointing = _ARM_AT_REST if arm is None else _write_arm(arm, round(arm.distance, 1), round(arm.from_face, 1))
        middle = b" %b %b (tackle (expires %d) (count %d))" % (pointing, attention, down_for, n[TACKLE])
    if version >= versions.COLLISIONS:
        middle += b" (collision %b)" % _COLLISIONS[collisions]
    if version >= versions.FOULS:
        middle += b" (foul (charged 0) (card none))"
    has_focus = version >= versions.FOCUS_POINT
    return _SENSE_BODY % (
        *(time, QUALITIES[is_low], VIEWS[view], stamina, effort),
        *(b" %g" % capacity if version >= versions.STAMINA_CAPACITY else b"", speed, speed_dir, neck),
        *(n[KICK], n[DASH], n[TURN], n[SAY], n[TURN_NECK], n[CATCH], n[MOVE], n[CHANGE_VIEW]),
        *(b" (change_focus 0)" * has_focus, middle, b" (focus_point 0 0)" * has_focus),
    )


def write_attention(slot: int | None, count: int) -> bytes:
    """The part of `sense_body` that says whom a player listens to, and how often it has chosen."""
    target = b"none" if slot is None else b"%b %d" % (SIDES[slot // MAX_TEAM], slot % MAX_TEAM + 1)
    return b"(focus (target %b) (count %d))" % (target, count)


def _write_arm(arm: ArmState, distance: float, angle: float) -> bytes:
    return _ARM % (arm.movable_in, arm.expires_in, distance, angle, arm.moves)


def write_state(scene: Record, conditions: Sequence[Condition], arms: Mapping[int, ArmState], version: int) -> bytes:
    """The ball and the players in a `fullstate`, which are the same for everyone of a version. `arms` go by slot."""
    if version < versions.NAMED_PARAMETERS:
        return _write_oldest_state(scene, conditions)
    parts = [_ball(scene)]
    focus = b" (focus_point 0 0)" * (version >= versions.FOCUS_POINT)
    kinds = b"0", b"g 0" if version >= versions.FOULS else b"g"
    stamina, numbers = (b"%g %g %g %g", 4) if version >= versions.STAMINA_CAPACITY else (b"%g %g %g", 3)
    form = b"((p %b %d %b) %g %g %g %g %g %g%b" + focus + b" (stamina " + stamina + b")%b)"
    has_marks = version >= versions.KICK_MARK
    for (side, unum, goalie, is_down, pos, vel, body, neck), condition in zip(_bodies(scene), conditions, strict=True):
        arm = arms.get(side * MAX_TEAM + unum - 1)
        parts.append(
            form
            % (
                *(SIDES[side], unum, kinds[goalie], pos.real, pos.imag, vel.real, vel.imag, body, neck),
                b" %g %g" % (arm.distance, math.radians(arm.from_face)) if arm and arm.expires_in else b"",
                *(*condition[:numbers], (b" t" if is_down else b" k" * condition.kicked) * has_marks),
            )
        )
    return b" ".join(parts)


def _write_oldest_state(scene: Record, conditions: Sequence[Condition]) -> bytes:
    def rounded(pos: complex, vel: complex, *angles: float) -> bytes:
        return b" ".join(b"%g" % round(number, 3) for number in (pos.real, pos.imag, vel.real, vel.imag, *angles))

    parts = [b"(ball %b)" % rounded(complex(scene["ball_pos"]), complex(scene["ball_vel"]))]
    for (side, unum, _, _, *motion), (stamina, effort, recovery, *_) in zip(_bodies(scene), conditions, strict=True):
        condition = stamina, round(effort, 4), round(recovery, 4)
        parts.append(b"(%b_%d %b %d %g %g)" % (SIDES[side], unum, rounded(*motion), *condition))
    return b" ".join(parts)


def write_fullstate(
    percept: Record, version: int, is_low: bool, arm: ArmState | None, mode: bytes, state: bytes
) -> bytes:
    """`(fullstate T …)` around the text from `write_state`."""
    own = b""
    if version >= versions.NAMED_PARAMETERS:
        own = b"(count %b%b) %b " % (
            b"%d %d %d %d %d %d %d %d" % tuple(logged_counts(percept["counts"].tolist())),
            b" 0" * (version >= versions.FOCUS_POINT),
            _ARM_AT_REST if arm is None else _write_arm(arm, arm.distance, round(arm.from_face)),
        )
    view = QUALITIES[is_low], VIEWS[percept["width"]]
    return b"(fullstate %d (pmode %b) (vmode %b %b) %b(score 0 0) %b)" % (percept["time"], mode, *view, own, state)


def logged_counts(n: Sequence[int]) -> tuple[int, ...]:
    """A player's command counts in the order of `fullstate` and of game logs."""
    return n[KICK], n[DASH], n[TURN], n[CATCH], n[MOVE], n[TURN_NECK], n[CHANGE_VIEW], n[SAY]


def write_overview(
    scene: Record,
    teams: Sequence[bytes],
    kicked: Sequence[bool],
    arms: Mapping[int, ArmState],
    version: int,
    is_reply: bool,
) -> bytes:
    """The trainer's `see_global`, or the reply to its `(look)`, which has an older form. Angles are whole degrees."""
    parts = [b"(%b %d ((g r) 52.5 0) ((g l) -52.5 0)" % (b"ok look" if is_reply else b"see_global", scene["time"])]
    parts.append(_ball(scene))
    if is_reply:
        version = versions.ARM if version >= versions.KICK_MARK else versions.OLDEST
    kick, tackle = b" k" * (version >= versions.KICK_MARK), b" t" * (version >= versions.TACKLE_MARK)
    for (side, unum, goalie, is_down, pos, vel, body, neck), has_kicked in zip(_bodies(scene), kicked, strict=True):
        marks = tackle if is_down else kick * has_kicked
        if arms and version >= versions.ARM and (arm := arms.get(side * MAX_TEAM + unum - 1)) and arm.expires_in:
            marks = b" %d%b" % (round(arm.on_pitch), marks)
        parts.append(
            b'((p "%b" %d%b) %g %g %g %g %d %d%b)'
            % (
                *(teams[side], unum, b" goalie" * goalie, pos.real, pos.imag, vel.real, vel.imag),
                *(round(body), round(neck), marks),
            )
        )
    return b" ".join(parts) + b")"


def write_hear(time: int, speaker: bytes, text: bytes | None = None) -> bytes:
    """A spoken message. The speaker is `self`, `coach`, `DIR our UNUM`, `DIR opp`, or for the trainer `(p "A" 1)`.

    With no text it says only that `our UNUM` or `opp` spoke.
    """
    return b"(hear %d %b)" % (time, speaker) if text is None else b'(hear %d %b "%b")' % (time, speaker, text)


def write_referee(time: int, words: bytes, *, to_trainer: bool) -> bytes:
    """The referee's call, which the trainer hears in another word order."""
    return (b"(hear referee %d %b)" if to_trainer else b"(hear %d referee %b)") % (time, words)


def _ball(scene: Record) -> bytes:
    pos, vel = complex(scene["ball_pos"]), complex(scene["ball_vel"])
    return b"((b) %g %g %g %g)" % (pos.real, pos.imag, vel.real, vel.imag)


def _bodies(scene: Record) -> list[tuple]:
    return scene["players"][: scene["count"]].tolist()
