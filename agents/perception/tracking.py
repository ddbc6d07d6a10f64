"""Following the ball and the other players through rounded, missing and nameless sightings."""

import numpy as np

from touchline.core import records as rec
from touchline.core.bits import Integer, pop_lowest
from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Record, layout
from touchline.soccer.geometry import along, clamp, direction, length, norm2, polar, scale, wrap
from touchline.soccer.physics import REBOUND
from touchline.soccer.vision import relative_velocity, view_angle

# An age counts the cycles since a sighting. From LOST on, the position is not worth acting on.
LOST = 30
_MISSED = LOST // 3  # cycles added to the age of something that was not where it was looked for
_CONE_MARGIN, _FEEL_MARGIN = 8.0, 0.5  # degrees and m within the senses' limits, in which nothing is missed
_COASTING = 0.8  # the share of its speed that an unseen player is taken to keep each cycle
# How far a distance is pulled from the expected to the reported, for the ball and for a player seen lately.
_BALL_PULL, _PLAYER_PULL, _LATELY = 0.2, 0.4, 2
# The ball is where it was expected within so many m, and so many more for each m to it and each m rolled unseen.
_GATE, _GATE_BY_DISTANCE, _GATE_BY_ROLL = 0.2, 0.08, 0.1
# Variances of the ball's velocity, in (m/cycle)². A cycle adds the first, and a kick the second times its square.
_ROLL_DRIFT, _KICK_DRIFT = 1e-5, 5e-4
# A sighting has the first, the second for each m² of distance, and the third times the square of the velocity.
_SIGHT_VARIANCE, _VARIANCE_BY_DISTANCE, _VARIANCE_BY_SPEED = 1e-4, 3.4e-5, 1e-3
_KICKED_SIGMAS = 3  # a velocity that is off by more standard deviations says that the ball was kicked
_CROSSWISE_TRUST = 0.8  # the least weight of a sighting's velocity across the line of sight, which is finely reported
# Costs of a match, in m: with a track never seen, and more for each m to the sighting; and with another's shirt.
_NEW_COST, _NEW_COST_BY_DISTANCE, _WRONG_SHIRT_COST = 4.0, 0.1, 100.0
_FELT_GATE, _MOST_FELT_GATE = 0.7, 5.0  # m from a track to one felt behind us; the first grows by 1 m a cycle

BALL = layout(pos="c16", vel="c16", age="i8", vel_variance="f8")
# `body` is the direction that it faces, or NaN if that was not seen; `unum` is 0 until it has been read.
TRACK = layout(pos="c16", vel="c16", body="f8", age="i8", unum="i8", goalie="?", ever_seen="?")
# Room for one cycle's work: each sighting's unit vector, and the last track to have worn each shirt.
_PLACES, _LAST = 24, np.uint64(MAX_PLAYERS - 2)  # a whole number of vectors, and a percept's last sighting
MATCHING = layout(x=("f8", _PLACES), y=("f8", _PLACES), wearer=("u8", MAX_TEAM + 1))


@inline_kernel
def coast(belief: Record) -> None:
    """Carry the other players one cycle on."""
    stride = 1 / belief.params.player_decay
    for first, count in ((1, belief.n_ours - 1), (MAX_TEAM, belief.n_theirs)):
        for i in range(first, first + count):
            track = belief.tracks[np.uint64(i)]
            track.pos += scale(track.vel, stride)  # as if it kept on running
            track.vel = scale(track.vel, _COASTING)
            track.age += 1


@kernel
def _place(belief: Record, sighting: Record, towards: complex, expected: complex, pull: float) -> complex:
    """A sighting's direction is sharp but its distance is a range: take the expected distance as far as it fits."""
    slack = 0.05 + 0.5 * belief.params.quantize_step * sighting.dist  # the two roundings of a report
    off = clamp(along(expected - belief.pos, towards).real - sighting.dist, -slack, slack)
    return belief.pos + scale(towards, sighting.dist + (1 - pull) * off)


@kernel
def _overlooked(belief: Record, percept: Record, point: complex) -> bool:
    """Whether something at this point would surely have been sensed."""
    offset = point - belief.pos
    half_cone = view_angle(belief.params, percept.width) / 2
    in_view = abs(wrap(direction(offset) - belief.body - belief.neck)) < half_cone - _CONE_MARGIN
    return in_view or length(offset) < belief.params.visible_distance - _FEEL_MARGIN


@inline_kernel
def track_ball(belief: Record, percept: Record) -> None:
    params, ball, sighting = belief.params, belief.ball, percept.ball
    before = ball.pos
    ball.vel += belief.ball_push
    ball.pos += ball.vel
    ball.vel_variance += params.ball_rand**2 * norm2(ball.vel) / 6 + _KICK_DRIFT * norm2(belief.ball_push) + _ROLL_DRIFT
    ball.vel = scale(ball.vel, params.ball_decay * (REBOUND if percept.collisions & rec.HIT_BALL else 1.0))
    ball.age += 1
    if not percept.saw:
        return
    if sighting.form == rec.UNSEEN:
        if _overlooked(belief, percept, ball.pos):
            ball.age += _MISSED
        return

    towards = polar(1.0, sighting.dir + belief.body + belief.neck)
    surprise = length(belief.pos + scale(towards, sighting.dist) - ball.pos)
    gate = _GATE + _GATE_BY_DISTANCE * sighting.dist + _GATE_BY_ROLL * length(ball.vel) * ball.age
    as_expected = ball.age < LOST and surprise < gate
    if sighting.form == rec.FULL:
        vel = belief.vel + relative_velocity(sighting, towards)
        variance = _SIGHT_VARIANCE + _VARIANCE_BY_DISTANCE * sighting.dist**2 + _VARIANCE_BY_SPEED * norm2(vel)
        if ball.age < LOST and norm2(vel - ball.vel) < _KICKED_SIGMAS**2 * (variance + ball.vel_variance):
            trust = ball.vel_variance / (ball.vel_variance + variance)
            off = along(vel - ball.vel, towards)
            vel = ball.vel + complex(trust * off.real, max(trust, _CROSSWISE_TRUST) * off.imag) * towards
            variance *= trust
        elif ball.age == 1:  # it was kicked
            ball.pos, as_expected = before + scale(vel, 1 / params.ball_decay), True
        ball.vel, ball.vel_variance = vel, variance
    ball.pos = _place(belief, sighting, towards, ball.pos, _BALL_PULL if as_expected else 1.0)
    if sighting.form != rec.FULL and not as_expected:
        close_and_recent = ball.age - 1 <= _LATELY and sighting.form == rec.FELT
        ball.vel = scale(ball.pos - before, params.ball_decay / ball.age) if close_and_recent else 0j
        ball.vel_variance = 1.0
    ball.age = 0


@inline_kernel
def track_players(belief: Record, percept: Record) -> None:
    """Share the sightings among the tracks: by shirt number if possible, and otherwise by nearness."""
    matching, body, neck = belief.matching, belief.body, belief.neck
    ours = theirs = numbered = 0  # sets of sightings. One that was only felt may be of either team.
    for s in range(percept.n_players):
        sighting = percept.players[s]
        ours |= (sighting.team != rec.THEIRS) << s
        theirs |= (sighting.team != rec.OURS) << s
        numbered |= (sighting.unum != 0) << s
    for s in range((percept.n_players + 3) & -4):
        towards = polar(1.0, percept.players[min(np.uint64(s), _LAST)].dir + body + neck)
        matching.x[s], matching.y[s] = towards.real, towards.imag
    unmatched = _track_team(belief, percept, ours, numbered, 1, belief.n_ours)
    _track_team(belief, percept, theirs & (unmatched | ~ours), numbered, MAX_TEAM, MAX_TEAM + belief.n_theirs)


@kernel
def _track_team(belief: Record, percept: Record, sightings: Integer, numbered: int, first: int, stop: int) -> int:
    """Share a set of sightings among the tracks from `first` to `stop`, and return those that are left over."""
    matching, tracks = belief.matching, belief.tracks
    free: Integer = (1 << stop) - (1 << first)
    for i in range(np.uint64(first), np.uint64(stop)):
        matching.wearer[np.uint64(tracks[i].unum)] = i
    waiting = sightings & numbered
    while waiting:
        s, waiting = pop_lowest(waiting)
        sighting = percept.players[s]
        i = matching.wearer[np.uint64(sighting.unum)]
        if free & (1 << np.int64(i)) and tracks[i].unum == sighting.unum:
            free, sightings = free ^ (1 << np.int64(i)), sightings ^ (1 << np.int64(s))
            _update(belief, tracks[i], sighting, complex(matching.x[s], matching.y[s]))
    waiting = sightings
    while waiting:
        s, waiting = pop_lowest(waiting)
        sighting, towards = percept.players[s], complex(matching.x[s], matching.y[s])
        best = _likeliest(belief, sighting, belief.pos + scale(towards, sighting.dist), free)
        if best >= 0:
            free, sightings = free ^ (1 << best), sightings ^ (1 << np.int64(s))
            _update(belief, tracks[best], sighting, towards)
    while free:
        i, free = pop_lowest(free)
        if _overlooked(belief, percept, tracks[i].pos):
            tracks[i].age += _MISSED
    return sightings


@inline_kernel
def _likeliest(belief: Record, sighting: Record, where: complex, free: int) -> int:
    """Which of a set of tracks a sighting at this place belongs to, or -1."""
    best: Integer
    best, least = -1, np.inf
    while free:
        i, free = pop_lowest(free)
        track = belief.tracks[i]
        cost = length(track.pos - where)
        if sighting.team == rec.UNKNOWN:  # felt behind us: only a track that could be there
            near = cost < min(_FELT_GATE + track.age, _MOST_FELT_GATE)
            cost = cost if near and _nearest_of_all(belief, i, where) else np.inf
        else:
            cost = cost if track.ever_seen else _NEW_COST + _NEW_COST_BY_DISTANCE * sighting.dist
            cost += _WRONG_SHIRT_COST if sighting.unum and track.unum else 0.0
        best, least = (np.int64(i) if cost < least else best), min(least, cost)
    return best


@kernel
def _nearest_of_all(belief: Record, index: int, point: complex) -> bool:
    distance = norm2(belief.tracks[index].pos - point)
    for i in range(1, len(belief.tracks)):
        track = belief.tracks[i]
        if track.ever_seen and track.age > 0 and norm2(track.pos - point) < distance:
            return False
    return belief.tracks[index].ever_seen


@inline_kernel
def _update(belief: Record, track: Record, sighting: Record, towards: complex) -> None:
    before = track.pos
    if sighting.form == rec.FULL:
        track.vel = belief.vel + relative_velocity(sighting, towards)
        track.body = sighting.body + belief.body + belief.neck
        track.unum, track.goalie = sighting.unum, sighting.goalie
    else:
        track.body = np.nan
    track.pos = _place(belief, sighting, towards, before, _PLAYER_PULL if track.age <= _LATELY else 1.0)
    track.age, track.ever_seen = 0, True
