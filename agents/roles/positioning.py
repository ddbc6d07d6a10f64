"""Where to stand without the ball: getting open, marking, blocking and keeping goal."""

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import Record, layout
from touchline.soccer.geometry import along, length, scale, unit
from touchline.soccer.physics import GOAL_CENTER, GOAL_LINE
from touchline.soccer.tasks import rules as r

# The grid is scored in single precision and padded to a whole number of vectors, so that its loops are vectorised.
_F = np.float32
_SIDE, _LANES = 5, 32
_COLUMN, _ROW = ((steps / (_SIDE - 1)).astype(_F) for steps in divmod(np.arange(_LANES), _SIDE))
_OPEN_LANE = _F(0.6)
GRID = layout(x=("f4", _LANES), y=("f4", _LANES), run=("f4", _LANES), cost=("f4", _LANES), lane=("f4", _LANES))

_GOALIE_DEPTH = 6.0  # nearer the line it is beaten from close in, and further out from afar


@kernel
def open_spot(belief: Record, rules: Record, grid: Record, origin: complex, holder: int) -> complex:
    """The best point of a grid at which to take a pass from `origin`: uncrowded, with a clear lane, and not far off.

    Keepers choose from the whole region, and attackers from a band ahead of the ball, preferring to get forward.
    """
    width = 0.78 * rules.half_width
    left, right, spread, progress = -width, width, 6.0, 0.0
    if rules.kind != r.KEEPAWAY:
        right = min(origin.real + 11.0, rules.right + (2.0 if rules.kind == r.MOVEDOWNFIELD else -7.0))
        left, spread, progress = max(right - 10.0, rules.left + 2.0), 3.0, 0.015
    goal = GOAL_CENTER if rules.kind == r.BREAKAWAY else 1000.0 + 0j  # MoveDownfield only counts progress along x
    x, y, run, cost, lane = grid.x, grid.y, grid.run, grid.cost, grid.lane  # points are relative to the origin
    for k in range(_LANES):
        x[k] = _F(left - origin.real) + _F(right - left) * _COLUMN[k]
        y[k] = _F(-width - origin.imag) + _F(2 * width) * _ROW[k]
        run[k] = _away(x[k], y[k], belief.pos - origin)
        cost[k] = _F(spread) / (_away(x[k], y[k], 0j) + _F(0.1)) + _F(0.004) * run[k]
        cost[k] += _F(progress) * _away(x[k], y[k], goal - origin)
        lane[k] = _OPEN_LANE
    for first, stop in ((ME + 1, belief.n_ours), (OPPONENTS, OPPONENTS + belief.n_theirs)):
        for i in range(first, stop):
            if i == holder or not belief.tracks[i].ever_seen:
                continue
            other, hostile = belief.tracks[i].pos - origin, first == OPPONENTS
            # In a large team, many would make for the best point. Each leaves it to a teammate who is nearer.
            claim = _F(0.0 if hostile or belief.n_ours <= 3 else 0.1)
            for k in range(_LANES):
                gap = _away(x[k], y[k], other)
                cost[k] += _F(1.0) / (gap + _F(0.1)) + (claim if gap < run[k] else _F(0.0))
                # The tangent of the angle between the pass and an opponent who is short of its end.
                ahead = _F(other.real) * x[k] + _F(other.imag) * y[k]
                tangent = abs(_F(other.imag) * x[k] - _F(other.real) * y[k]) / max(ahead, _F(1e-6))
                in_the_way = hostile & (ahead > 0) & (ahead < _F(1.15) * (x[k] * x[k] + y[k] * y[k]))
                lane[k] = min(lane[k], tangent if in_the_way else _OPEN_LANE)
    best, least = 0, _F(np.inf)
    for k in range(_SIDE * _SIDE):
        total = cost[k] - _F(0.2) * lane[k]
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
    marked = 1 << holder
    for _ in range(belief.n_ours):
        marker, man, least = -1, -1, np.inf
        for j in range(OPPONENTS, OPPONENTS + belief.n_theirs):
            if marked & (1 << j) or not belief.tracks[j].ever_seen:
                continue
            # Whoever is nearer the goal is the greater threat.
            threat = 0.0 if rules.kind == r.KEEPAWAY else length(belief.tracks[j].pos - GOAL_CENTER)
            for i in range(belief.n_ours):
                cost = length(belief.tracks[i].pos - belief.tracks[j].pos) + threat
                if cost < least and not busy & (1 << i) and belief.tracks[i].ever_seen:
                    marker, man, least = i, j, cost
        if marker < 0:
            break
        if marker == ME:
            pos = belief.tracks[man].pos
            if rules.kind == r.KEEPAWAY:
                return pos + scale(unit(origin - pos), 4.0)
            return pos + scale(unit(origin - pos), 2.0) + scale(unit(GOAL_CENTER - pos), 2.0)
        busy |= 1 << marker
        marked |= 1 << man
    return blocking_spot(origin, 4.0 + belief.unum)


@kernel
def pincer_spot(belief: Record, origin: complex, holder: int, partner: int) -> complex:
    """The way in to the ball along the passing lane that our partner, who is also closing in, leaves most open."""
    covered = unit(belief.tracks[partner].pos - origin)
    lane, least = covered, np.inf
    for j in range(OPPONENTS, OPPONENTS + belief.n_theirs):
        way = unit(belief.tracks[j].pos - origin)
        cosine = along(way, covered).real - 0.5 * along(way, unit(belief.pos - origin)).real
        if j != holder and belief.tracks[j].ever_seen and cosine < least:
            lane, least = way, cosine
    return origin + scale(lane, 0.6 * length(origin - belief.pos))


@kernel
def blocking_spot(ball: complex, gap: float) -> complex:
    """The point this far from the ball on its way to the goal."""
    return ball + scale(unit(GOAL_CENTER - ball), min(gap, 0.7 * length(GOAL_CENTER - ball)))


@kernel
def guarding_spot(rules: Record, ball: complex) -> complex:
    """The goalie's place: out from its line along the bisector of the goal's outer parts as seen from the ball."""
    left, right = rules.fixed[r.GOAL_LEFT - r.FIXED], rules.fixed[r.GOAL_RIGHT - r.FIXED]
    bisector = unit(unit(left - ball) + unit(right - ball))
    to_line = min((GOAL_LINE - 0.5 - ball.real) / max(bisector.real, 0.05), length(GOAL_CENTER - ball) + 3.0)
    return ball + scale(bisector, max(to_line - _GOALIE_DEPTH, 0.0))
