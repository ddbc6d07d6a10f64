"""Following the ball and the other players through rounded, missing and nameless sightings."""

import numpy as np

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import MAX_TEAM, Record, layout
from touchline.soccer.geometry import along, clamp, direction, length, norm2, polar, scale, wrap
from touchline.soccer.vision import relative_velocity, view_angle

# An age counts the cycles since a sighting. From LOST on, the position is not worth acting on.
LOST = 30

BALL = layout(pos="c16", vel="c16", age="i8", vel_variance="f8")
# `heading` is along the body, or 0 if that was not seen; `unum` is 0 until it has been read.
TRACK = layout(pos="c16", vel="c16", heading="c16", age="i8", unum="i8", goalie="?", ever_seen="?")


@kernel
def coast(belief: Record) -> None:
    """Carry the other players one cycle on."""
    for first, count in ((1, belief.n_ours - 1), (MAX_TEAM, belief.n_theirs)):
        for i in range(first, first + count):
            track = belief.tracks[i]
            track.pos += scale(track.vel, 1 / belief.params.player_decay)  # as if it kept on running
            track.vel = scale(track.vel, 0.8)
            track.age += 1


@kernel
def _place(belief: Record, sighting: Record, towards: complex, expected: complex, pull: float) -> complex:
    """A sighting's direction is sharp but its distance is a range: take the expected distance as far as it fits."""
    slack = 0.05 + 0.5 * belief.params.quantize_step * sighting.dist
    off = clamp(along(expected - belief.pos, towards).real - sighting.dist, -slack, slack)
    return belief.pos + scale(towards, sighting.dist + (1 - pull) * off)


@kernel
def _overlooked(belief: Record, percept: Record, point: complex) -> bool:
    """Whether something at this point would surely have been sensed."""
    offset = point - belief.pos
    half_cone = view_angle(belief.params, percept.width) / 2
    in_view = abs(wrap(direction(offset) - belief.body - belief.neck)) < half_cone - 8.0
    return in_view or length(offset) < belief.params.visible_distance - 0.5


@kernel
def track_ball(belief: Record, percept: Record) -> None:
    params, ball, sighting = belief.params, belief.ball, percept.ball
    before = ball.pos
    ball.vel += belief.ball_push
    ball.pos += ball.vel
    ball.vel_variance += params.ball_rand**2 * norm2(ball.vel) / 6 + 5e-4 * norm2(belief.ball_push) + 1e-5
    ball.vel = scale(ball.vel, params.ball_decay * (-0.1 if percept.collisions & rec.HIT_BALL else 1.0))
    ball.age += 1
    if not percept.saw:
        return
    if sighting.form == rec.UNSEEN:
        if _overlooked(belief, percept, ball.pos):
            ball.age += LOST // 3
        return

    towards = polar(1.0, sighting.dir + belief.body + belief.neck)
    surprise = length(belief.pos + scale(towards, sighting.dist) - ball.pos)
    as_expected = ball.age < LOST and surprise < 0.2 + 0.08 * sighting.dist + 0.1 * length(ball.vel) * ball.age
    if sighting.form == rec.FULL:
        vel = belief.vel + relative_velocity(sighting, towards)
        variance = 1e-4 + 3.4e-5 * sighting.dist**2 + 1e-3 * norm2(vel)
        if ball.age < LOST and norm2(vel - ball.vel) < 9 * (variance + ball.vel_variance):
            trust = ball.vel_variance / (ball.vel_variance + variance)
            off = along(vel - ball.vel, towards)
            vel = ball.vel + complex(trust * off.real, max(trust, 0.8) * off.imag) * towards
            variance *= trust
        elif ball.age == 1:  # it was kicked
            ball.pos, as_expected = before + scale(vel, 1 / params.ball_decay), True
        ball.vel, ball.vel_variance = vel, variance
    ball.pos = _place(belief, sighting, towards, ball.pos, 0.2 if as_expected else 1.0)
    if sighting.form != rec.FULL and not as_expected:
        close_and_recent = ball.age <= 3 and sighting.form == rec.FELT
        ball.vel = scale(ball.pos - before, params.ball_decay / ball.age) if close_and_recent else 0j
        ball.vel_variance = 1.0
    ball.age = 0


@kernel
def track_players(belief: Record, percept: Record) -> None:
    """Share the sightings among the tracks: by shirt number if possible, and otherwise by nearness."""
    used = _track_team(belief, percept, rec.OURS, 1, belief.n_ours, 0)
    _track_team(belief, percept, rec.THEIRS, MAX_TEAM, MAX_TEAM + belief.n_theirs, used)


@kernel
def _track_team(belief: Record, percept: Record, team: int, first: int, stop: int, used: int) -> int:
    """`used`, which is also returned, has a bit for each sighting that has found its track."""
    taken = 0  # and this a bit for each such track
    for by_number in (True, False):
        for s in range(percept.n_players):
            sighting = percept.players[s]
            if used & (1 << s) or sighting.team == 1 - team:
                continue
            towards = polar(1.0, sighting.dir + belief.body + belief.neck)
            where = belief.pos + scale(towards, sighting.dist)
            best, least = -1, np.inf
            for i in range(first, stop):
                track = belief.tracks[i]
                if taken & (1 << i):
                    continue
                if by_number:
                    cost = 0.0 if sighting.unum and sighting.unum == track.unum else np.inf
                elif sighting.team == rec.UNKNOWN:  # felt behind us: only a track that could be there
                    cost = length(track.pos - where)
                    cost = cost if cost < min(0.7 + track.age, 5.0) and _nearest_of_all(belief, i, where) else np.inf
                else:
                    cost = length(track.pos - where) if track.ever_seen else 4.0 + 0.1 * sighting.dist
                    cost += 100.0 if sighting.unum and track.unum else 0.0
                if cost < least:
                    best, least = i, cost
            if best >= 0:
                taken |= 1 << best
                used |= 1 << s
                _update(belief, belief.tracks[best], sighting, towards)
    for i in range(first, stop):
        if not taken & (1 << i) and _overlooked(belief, percept, belief.tracks[i].pos):
            belief.tracks[i].age += LOST // 3
    return used


@kernel
def _nearest_of_all(belief: Record, index: int, point: complex) -> bool:
    distance = norm2(belief.tracks[index].pos - point)
    for i in range(1, len(belief.tracks)):
        track = belief.tracks[i]
        if track.ever_seen and track.age > 0 and norm2(track.pos - point) < distance:
            return False
    return belief.tracks[index].ever_seen


@kernel
def _update(belief: Record, track: Record, sighting: Record, towards: complex) -> None:
    before = track.pos
    if sighting.form == rec.FULL:
        track.vel = belief.vel + relative_velocity(sighting, towards)
        track.heading = polar(1.0, sighting.body + belief.body + belief.neck)
        track.unum, track.goalie = sighting.unum, sighting.goalie
    else:
        track.heading = 0j
    track.pos = _place(belief, sighting, towards, before, 0.4 if track.age <= 2 else 1.0)
    track.age, track.ever_seen = 0, True
