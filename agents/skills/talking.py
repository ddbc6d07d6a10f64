"""What players who cannot see all round tell each other.

The server delivers one message of ten characters to a team each cycle, so teammates take turns. A message is five
points of two characters each: the speaker, the ball, the ball's velocity, and two opponents. Only what the speaker
has just seen is told.
"""

import string

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.core.kernel import kernel
from touchline.core.records import SAY_LENGTH, Record
from touchline.soccer.geometry import cap, clamp, length, scale

_DIGITS = np.frombuffer((string.digits + string.ascii_letters + "+-*/?<>").encode(), np.uint8)
_VALUES = np.full(256, -1)
_VALUES[_DIGITS] = np.arange(len(_DIGITS))
_TOP = len(_DIGITS) - 1
_BLANK = ord("_")
_SPEAKER, _BALL, _VELOCITY, _OPPONENT = range(0, 8, 2)
_HEARSAY_AGE = 2  # what is heard is a cycle old, and coarse
_HEARSAY_VARIANCE = 0.01  # of the ball's velocity as told, in (m/cycle)²
_BORDER = 3.0  # m round the field within which positions can be told
_NEW_COST = 3.0  # m from a track, beyond which a position more likely belongs to a player never seen
_VELOCITY_GAIN, _LONGEST_RUN = 1.5, 5  # how strongly a track's error corrects its velocity, over so many cycles at most


@kernel
def _write(command: Record, at: int, point: complex, centre: complex, half: float) -> None:
    steps = scale(point - centre, _TOP / (2 * half))
    command.say[at] = _DIGITS[int(np.rint(clamp(steps.real + _TOP / 2, 0.0, float(_TOP))))]
    command.say[at + 1] = _DIGITS[int(np.rint(clamp(steps.imag + _TOP / 2, 0.0, float(_TOP))))]


@kernel
def _read(percept: Record, at: int, centre: complex, half: float) -> tuple[bool, complex]:
    x, y = _VALUES[percept.heard[at]], _VALUES[percept.heard[at + 1]]
    return x >= 0 and y >= 0, centre + scale(complex(x - _TOP / 2, y - _TOP / 2), 2 * half / _TOP)


@kernel
def _square(rules: Record) -> tuple[complex, float]:
    """The centre and half side of the square that positions are told within."""
    return complex((rules.left + rules.end) / 2), rules.half_width + _BORDER


@kernel
def speak(belief: Record, rules: Record, command: Record) -> None:
    """Fill in the command's message, if it is our turn."""
    if (belief.clock + belief.unum) % belief.n_ours or belief.n_ours == 1:
        return
    centre, half = _square(rules)
    for i in range(SAY_LENGTH):
        command.say[i] = _BLANK
    _write(command, _SPEAKER, belief.pos + scale(belief.vel, 1 / belief.params.player_decay), centre, half)
    if belief.ball.age == 0:
        vel = belief.ball.vel + belief.ball_push
        _write(command, _BALL, belief.ball.pos + vel, centre, half)
        _write(command, _VELOCITY, scale(vel, belief.params.ball_decay), 0j, belief.params.ball_speed_max)
    at = _OPPONENT
    for i in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        track = belief.tracks[i]
        if track.age < _HEARSAY_AGE and at < SAY_LENGTH:
            _write(command, at, track.pos + scale(track.vel, 1 / belief.params.player_decay), centre, half)
            at += 2


@kernel
def listen(belief: Record, rules: Record, percept: Record) -> None:
    """Take from a teammate's message whatever is fresher than our own knowledge."""
    centre, half = _square(rules)
    told, pos = _read(percept, _SPEAKER, centre, half)
    if not told:
        return
    _believe(belief, ME + 1, belief.n_ours - 1, percept.heard_from, pos)
    told, pos = _read(percept, _BALL, centre, half)
    if told and belief.ball.age >= _HEARSAY_AGE:
        belief.ball.pos, belief.ball.age, belief.ball.vel_variance = pos, 1, _HEARSAY_VARIANCE
        belief.ball.vel = _read(percept, _VELOCITY, 0j, belief.params.ball_speed_max)[1]
    for at in range(_OPPONENT, SAY_LENGTH, 2):
        told, pos = _read(percept, at, centre, half)
        if told:
            _believe(belief, OPPONENTS, belief.n_theirs, 0, pos)


@kernel
def _believe(belief: Record, first: int, count: int, unum: int, pos: complex) -> None:
    """Move the track with this shirt number, or else the likeliest one, to where a player is said to be."""
    best, least = -1, np.inf
    for i in range(first, first + count):
        track = belief.tracks[i]
        cost = length(track.pos - pos) if track.ever_seen else _NEW_COST
        if unum and track.unum:
            cost = -1.0 if track.unum == unum else np.inf
        if cost < least:
            best, least = i, cost
    if best < 0 or belief.tracks[best].age <= _HEARSAY_AGE:
        return
    track, decay = belief.tracks[best], belief.params.player_decay
    if track.ever_seen:  # how far off we were says how it is running
        gain = _VELOCITY_GAIN * decay / min(track.age, _LONGEST_RUN)
        track.vel = cap(track.vel + scale(pos - track.pos, gain), decay)
    track.pos, track.age, track.ever_seen = pos, _HEARSAY_AGE, True
