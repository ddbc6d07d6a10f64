"""Where to stand without the ball: getting open, marking, blocking and keeping goal."""

from typing import NamedTuple

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.core.bits import Integer, pop_lowest
from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import Record, layout
from touchline.soccer.geometry import along, clamp, length, scale, unit
from touchline.soccer.physics import GOAL_CENTER, GOAL_LEFT, GOAL_LINE, GOAL_RIGHT

# The grid is scored in single precision and padded to a whole number of vectors, so that its loops are vectorised.
_F = np.float32
_SIDE, LANES = 5, 32
_COLUMN, _ROW = ((steps / (_SIDE - 1)).astype(_F) for steps in divmod(np.arange(LANES), _SIDE))
_OPEN_LANE = _F(0.6)
GRID = layout(x=("f4", LANES), y=("f4", LANES), run=("f4", LANES), cost=("f4", LANES), lane=("f4", LANES))

# Getting open. Lengths are in metres. A point's cost is its crowding, 1 / distance for each player, and these terms.
_USED_WIDTH = 0.78  # of the field
_BAND_AHEAD, _BAND_DEPTH, _BAND_INSET = 11.0, 10.0, 2.0  # an attacker's band: from the ball, and from the left edge
_EDGE, _INSET = 1.0, 2.0  # the least distance from the boundary: of that band, and of an area round a point
_PROGRESS_COST = 0.015  # for each metre from the goal
_SMALL_TEAM = 3
_PAST_THE_END = _F(1.15)  # an opponent this share of a pass's length along it is no longer in its way
_SOFTENING = _F(0.1)  # added to a distance before dividing by it
_FAR_AHEAD = 1000.0 + 0j  # stands for the goal where only progress along x counts

# Defending.
_SPARE_GAP = 4.0  # and 1 more for each shirt number: how far from the ball a defender with nobody to mark stands
_DEEPEST_BLOCK = 0.7  # of the way from the ball to the goal
_OFF_THE_LINE, _BEYOND_THE_CENTRE, _FLATTEST = 0.5, 3.0, 0.05  # bounds on where the goalie's bisector ends
_BLOCK_GAP = 1.5  # the least distance from either end of a lane that is blocked
_SHOOTING_RANGE, _POINT_BLANK = 20.0, 10.0  # from the goal
_UNMARKED = 5.0  # the distance to a defender beyond which a receiver is free


class Weights(NamedTuple):
    """Of the terms in a point's cost."""

    ball_keeping: float  # how many opponents the ball's own crowding counts for, to a keeper and to an attacker
    ball_advancing: float
    teammate: float  # and a teammate's
    run: float  # for each metre to run
    claim: float  # for each teammate who is nearer, in a team of over _SMALL_TEAM
    lane: float  # taken off for each unit of the tangent, up to _OPEN_LANE
    anticipation: float  # cycles of their run by which other players are foreseen


GETTING_OPEN = Weights(6.0, 3.0, 1.0, 0.004, 0.1, 0.2, 0.0)
# A player who shuns the places that others are heading for, and does not mind running, keeps its marker trailing.
LOSING_MARKER = Weights(3.0, 2.0, 2.4, 0.0, 0.5, 0.55, 7.0)


@kernel
def usual_area(rules: Record, origin: complex, stretch: float) -> tuple[complex, complex]:
    """Two opposite corners of where to get open: for keepers most of the region, and for attackers a band ahead of the
    ball. `stretch` widens the first, and moves the second forward, by so many metres."""
    width = _USED_WIDTH * rules.half_width
    if not rules.advancing:
        return -(width + stretch) * (1 + 1j), (width + stretch) * (1 + 1j)
    right = min(min(origin.real + _BAND_AHEAD, rules.right + rules.support_limit) + stretch, rules.end - _EDGE)
    return complex(max(right - _BAND_DEPTH, rules.left + _BAND_INSET), -width), complex(right, width)


@kernel
def area_round(rules: Record, point: complex, reach: float) -> tuple[complex, complex]:
    """Two opposite corners of the part of the field that is within so many metres of a point, along each axis."""
    side = rules.half_width - _INSET
    return (
        complex(max(point.real - reach, rules.left + _INSET), max(point.imag - reach, -side)),
        complex(min(point.real + reach, rules.end - _INSET), min(point.imag + reach, side)),
    )


@kernel
def open_spot(
    belief: Record,
    rules: Record,
    grid: Record,
    origin: complex,
    holder: int,
    area: tuple[complex, complex],
    weights: Weights,
) -> complex:
    """The best point of a grid over an area at which to take a pass from `origin`: uncrowded, with a clear lane, and
    not far off. Attackers also prefer to get forward."""
    left, right, top, bottom = area[0].real, area[1].real, area[0].imag, area[1].imag
    spread, progress = (weights.ball_advancing, _PROGRESS_COST) if rules.advancing else (weights.ball_keeping, 0.0)
    goal = GOAL_CENTER if rules.has_goal else _FAR_AHEAD
    x, y, run, cost, lane = grid.x, grid.y, grid.run, grid.cost, grid.lane  # points are relative to the origin
    me = belief.pos - origin
    for k in range(LANES):
        x[k] = _F(left - origin.real) + _F(right - left) * _COLUMN[k]
        y[k] = _F(top - origin.imag) + _F(bottom - top) * _ROW[k]
        run[k] = _away(x[k], y[k], me)
        cost[k] = _F(spread) / (_away(x[k], y[k], 0j) + _SOFTENING) + _F(weights.run) * run[k]
        cost[k] += _F(progress) * _away(x[k], y[k], goal - origin)
        lane[k] = _OPEN_LANE
    for first, stop in ((ME + 1, belief.n_ours), (OPPONENTS, OPPONENTS + belief.n_theirs)):
        for i in range(first, stop):
            if i == holder or not belief.tracks[i].ever_seen:
                continue
            track, hostile = belief.tracks[i], first == OPPONENTS
            other = track.pos + scale(track.vel, weights.anticipation) - origin
            # In a large team, many would make for the best point. Each leaves it to a teammate who is nearer.
            claim = _F(0.0 if hostile or belief.n_ours <= _SMALL_TEAM else weights.claim)
            crowding = _F(1.0 if hostile else weights.teammate)
            for k in range(LANES):
                gap = _away(x[k], y[k], other)
                cost[k] += crowding / (gap + _SOFTENING) + (claim if gap < run[k] else _F(0.0))
            for k in range(LANES if hostile else 0):
                # The tangent of the angle between the pass and an opponent who is short of its end.
                ahead = _F(other.real) * x[k] + _F(other.imag) * y[k]
                tangent = abs(_F(other.imag) * x[k] - _F(other.real) * y[k]) / max(ahead, _F(1e-6))
                in_the_way = (ahead > 0) & (ahead < _PAST_THE_END * (x[k] * x[k] + y[k] * y[k]))
                lane[k] = np.fmin(lane[k], tangent if in_the_way else _OPEN_LANE)
    best, least = 0, _F(np.inf)
    for k in range(_SIDE * _SIDE):
        total = cost[k] - _F(weights.lane) * lane[k]
        best, least = (k if total < least else best), min(total, least)
    return origin + complex(x[best], y[best])


@inline_kernel
def _away(x: np.float32, y: np.float32, point: complex) -> np.float32:
    dx, dy = x - _F(point.real), y - _F(point.imag)
    return np.sqrt(dx * dx + dy * dy)


@kernel
def marking_spot(belief: Record, rules: Record, origin: complex, holder: int, busy: int) -> complex:
    """Where to cut off a pass from `origin`, or to block if there is nobody left to mark.

    The closest pair of a free teammate and an unmarked opponent is matched first, and so on until our turn comes.
    `busy` has a bit for each track of our team that has another job.
    """
    tracks, markers, men = belief.tracks, 0, 0  # sets of the tracks still to be matched
    for i in range(belief.n_ours):
        markers |= tracks[i].ever_seen << i
    for j in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        men |= tracks[j].ever_seen << j
    markers, men = markers & ~busy, men & ~(1 << holder)
    marker: Integer
    man: Integer
    while True:
        marker, man, least, other_men = -1, -1, np.inf, men
        while other_men:
            j, other_men = pop_lowest(other_men)
            man_pos, other_markers = tracks[j].pos, markers
            # Whoever is nearer the goal is the greater threat.
            threat = length(man_pos - GOAL_CENTER) if rules.advancing else 0.0
            while other_markers:
                i, other_markers = pop_lowest(other_markers)
                cost = length(tracks[i].pos - man_pos) + threat
                if cost < least:
                    marker, man, least = np.int64(i), np.int64(j), cost
        if marker < 0:
            break
        if marker == ME:
            style, pos = rules.style, foreseen(belief, rules, man)
            spot = pos + scale(unit(origin - pos), style.ball_gap)
            spot += scale(lane_spot(belief.pos, origin, pos) - spot, style.blocking)
            return spot + scale(unit(GOAL_CENTER - pos), style.goal_gap) if rules.advancing else spot
        markers, men = markers ^ (1 << marker), men ^ (1 << man)
    return blocking_spot(origin, _SPARE_GAP + belief.unum)


@kernel
def foreseen(belief: Record, rules: Record, track: int) -> complex:
    return belief.tracks[track].pos + scale(belief.tracks[track].vel, rules.style.anticipation)


@kernel
def open_lane(belief: Record, rules: Record, origin: complex, holder: int, partners: int) -> complex:
    """The direction of the pass from `origin` that our partners leave most open, with those on our side preferred.

    `partners` has a bit for each of their tracks. If there is nobody to pass to, it is that of a partner.
    """
    own = unit(belief.pos - origin)
    lane, least = own, np.inf
    for i in range(ME + 1, belief.n_ours):
        if not belief.tracks[i].ever_seen:
            partners &= ~(1 << i)
        elif partners & (1 << i):
            lane = unit(belief.tracks[i].pos - origin)
    for j in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        if j == holder or not belief.tracks[j].ever_seen:
            continue
        way, covered = unit(foreseen(belief, rules, j) - origin), -1.0
        for i in range(ME + 1, belief.n_ours):
            if partners & (1 << i):
                covered = max(covered, along(way, unit(belief.tracks[i].pos - origin)).real)
        cost = covered - rules.style.own_side * along(way, own).real
        if cost < least:
            lane, least = way, cost
    return lane


@kernel
def blocking_spot(ball: complex, gap: float) -> complex:
    """The point this far from the ball on its way to the goal."""
    return ball + scale(unit(GOAL_CENTER - ball), min(gap, _DEEPEST_BLOCK * length(GOAL_CENTER - ball)))


@kernel
def guarding_spot(ball: complex, depth: float) -> complex:
    """The goalie's place: out from its line along the bisector of the goal's outer parts as seen from the ball."""
    bisector = unit(unit(GOAL_LEFT - ball) + unit(GOAL_RIGHT - ball))
    to_line = min(
        (GOAL_LINE - _OFF_THE_LINE - ball.real) / max(bisector.real, _FLATTEST),
        length(GOAL_CENTER - ball) + _BEYOND_THE_CENTRE,
    )
    return ball + scale(bisector, max(to_line - depth, 0.0))


@kernel
def goalie_spot(belief: Record, rules: Record, origin: complex, holder: int) -> complex:
    """The goalie's place in its style: for a shot from `origin`, but shaded towards that for the likeliest receiver."""
    spot = _narrowing_spot(rules, origin)
    if rules.style.shading == 0:
        return spot
    receiver, least = origin, np.inf
    for j in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        pos, room = foreseen(belief, rules, j), _UNMARKED
        for i in range(ME + 1, belief.n_ours):
            room = min(room, length(belief.tracks[i].pos - pos))
        cost = length(pos - GOAL_CENTER) - room
        if cost < least and j != holder and belief.tracks[j].ever_seen:
            receiver, least = pos, cost
    leisure = clamp((length(origin - GOAL_CENTER) - _POINT_BLANK) / (_SHOOTING_RANGE - _POINT_BLANK), 0.0, 1.0)
    return spot + scale(_narrowing_spot(rules, receiver) - spot, rules.style.shading * leisure)


@kernel
def _narrowing_spot(rules: Record, ball: complex) -> complex:
    within_range = max(_SHOOTING_RANGE - length(ball - GOAL_CENTER), 0.0)
    return guarding_spot(ball, rules.style.depth + rules.style.narrowing * within_range)


@kernel
def lane_spot(me: complex, ball: complex, target: complex) -> complex:
    """The nearest point of the lane from the ball to a target."""
    way = unit(target - ball)
    return ball + scale(
        way, clamp(along(me - ball, way).real, _BLOCK_GAP, max(length(target - ball) - _BLOCK_GAP, _BLOCK_GAP))
    )
