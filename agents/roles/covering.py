"""Where a defender or the goalie leaves the attackers least, given where its teammates stand.

Each attacker is a threat: the chance that a pass reaches it, times the worth of its best shot and of its progress. So
is the holder after a short run. Of some points round it, a player takes the one with the least sum of squared threats.
The constants were searched against attackers who kept learning, on the tuning seeds.
"""

import numpy as np

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.agents.roles.positioning import LANES, foreseen
from touchline.core.kernel import inline_kernel, kernel
from touchline.core.records import Record
from touchline.soccer.geometry import length, scale, unit
from touchline.soccer.physics import GOAL_CENTER, GOAL_LEFT, GOAL_RIGHT, reach

# Lengths are in metres, and times in cycles. The points lie on rings round the player, along its body and across it.
_F = np.float32
_RINGS = ((0.0, 1), (1.0, 7), (2.5, 12), (5.0, 12))  # radii, and numbers of points that add up to LANES
_POINTS = np.concatenate([radius * np.exp(2j * np.pi * np.arange(count) / count) for radius, count in _RINGS]).round(3)
_AHEAD, _ASIDE = _POINTS.real.astype(_F), _POINTS.imag.astype(_F)

# A race for the ball. A player meets it `_SLANT` further along its way for each metre that it stands off it.
_KICKED, _DRIBBLED, _PACE = 2.4, 0.6, _F(0.64)  # speeds of the ball, and of a player who has yet to turn
_SLOWING, _SLANT = _F(0.02), _F(0.4)  # the share by which each metre lengthens the ball's time
_UNSURE_REACH = 0.6  # the part of an outfield player's reach that is not counted on, since a fast ball may jump it
_PASS_DELAY, _SHOT_DELAY = 2.8, 3.0  # before a player runs for each
_WARNING = 0.5  # the share of a pass's time that is gained for the shot after it
_PASS_DOUBT, _SHOT_DOUBT = 0.85, 1.4  # a ball that a player seems to miss by this gets past it 85 times in 100
_RECEIVED = 2.0  # from the end of a pass, within which it is too late to cut it off
_MATES_RUN = 2.2  # by which teammates are foreseen

# The weights of the threats, beside a receiver's 1. The holder's grows for each cycle, of a few, until it has the ball.
_HOLDER, _ARRIVING, _LONGEST_WAIT = 1.8, 0.75, 5
_RUNNER, _RUN = 1.2, 3.5
_PROGRESS = 10.0  # towards the goal, that has 85% of the style's worth of progress
_SLIGHT = _F(0.1)  # the weight of a threat itself beside its square, so that slight ones count too
_GOALIES_RANGE, _STRAYING = _F(5.7), _F(100.0)  # from the goal, and the cost of each metre beyond it


@kernel
def covering_spot(mind: Record, rules: Record, origin: complex, holder: int, wait: int, goalie: int) -> complex:
    """Where to stand when the track `holder` will have the ball at `origin` in `wait` cycles. `goalie` is our own."""
    belief, grid = mind.belief, mind.grid
    x, y, cost, passes, shots = grid.x, grid.y, grid.cost, grid.run, grid.lane
    me, heading = belief.pos + belief.vel, belief.heading
    for k in range(LANES):
        x[k] = _F(me.real) + _F(heading.real) * _AHEAD[k] - _F(heading.imag) * _ASIDE[k]
        y[k] = _F(me.imag) + _F(heading.imag) * _AHEAD[k] + _F(heading.real) * _ASIDE[k]
        beyond = np.sqrt((x[k] - _F(GOAL_CENTER.real)) ** 2 + y[k] ** 2) - _GOALIES_RANGE
        cost[k] = _STRAYING * np.fmax(beyond, _F(0)) if goalie == ME else _F(0)
    for j in range(OPPONENTS - 1, OPPONENTS + belief.n_theirs):
        if j < OPPONENTS:
            place, speed, weight = origin + scale(unit(GOAL_CENTER - origin), _RUN), _DRIBBLED, _RUNNER
        elif j == holder:
            place, speed, weight = origin, _KICKED, _HOLDER + _ARRIVING * min(wait, _LONGEST_WAIT)
        elif belief.tracks[j].ever_seen:
            place, speed, weight = foreseen(belief, rules, j), _KICKED, 1.0
        else:
            continue
        for k in range(LANES):
            passes[k], shots[k] = _F(j == holder), _F(0)
        if j != holder:
            end = place if j < OPPONENTS else place - scale(unit(place - origin), _RECEIVED)
            _race(mind, goalie, passes, (origin, end), speed, _PASS_DELAY, _PASS_DOUBT)
        if rules.has_goal:
            delay = _SHOT_DELAY - _WARNING * length(place - origin) / speed
            for target in (GOAL_LEFT, GOAL_CENTER, GOAL_RIGHT):
                _race(mind, goalie, shots, (place, target), _KICKED, delay, _SHOT_DOUBT)
        gain = length(origin - GOAL_CENTER) - length(place - GOAL_CENTER)
        progress = _F(rules.style.covering) * _chance(_F(gain / _PROGRESS))
        for k in range(LANES):
            threat = passes[k] * (shots[k] + progress)
            cost[k] += _F(weight) * threat * (threat + _SLIGHT)
    best = 0
    for k in range(LANES):
        best = k if cost[k] < cost[best] else best
    return complex(x[best], y[best])


@kernel
def _race(
    mind: Record, goalie: int, chances: Record, way: tuple[complex, complex], speed: float, delay: float, doubt: float
) -> None:
    """Raise each point's chance to that of a ball on this way getting past our team, were the player at that point."""
    belief, x, y, (start, end) = mind.belief, mind.grid.x, mind.grid.y, way
    line, span, sharpness, others = unit(end - start), length(end - start), _F(1 / doubt), _F(1)
    ball = (_F(line.real), _F(line.imag), _F(min(speed, span)), _F(span), _F(1 / speed), _F(delay))
    arm, hands = _F(reach(belief.params) - _UNSURE_REACH), _F(belief.params.catchable_area_l)
    for i in range(ME + 1, belief.n_ours):
        if belief.tracks[i].ever_seen:
            mate = belief.tracks[i].pos + scale(belief.tracks[i].vel, _MATES_RUN) - start
            others *= _chance(sharpness * (_miss(_F(mate.real), _F(mate.imag), ball) - (hands if i == goalie else arm)))
    own = hands if goalie == ME else arm
    for k in range(LANES):
        miss = _miss(x[k] - _F(start.real), y[k] - _F(start.imag), ball)
        chances[k] = np.fmax(chances[k], others * _chance(sharpness * (miss - own)))


@inline_kernel
def _miss(x: np.float32, y: np.float32, ball: tuple[np.float32, ...]) -> np.float32:
    """By how far a player here, from the ball's start, would be too late to meet it."""
    cos, sin, first_step, span, slowness, delay = ball
    ahead, aside = x * cos + y * sin, abs(y * cos - x * sin)
    meeting = np.fmin(np.fmax(ahead + _SLANT * aside, first_step), span)
    cycles = meeting * slowness * (_F(1) + _SLOWING * meeting) - delay
    return np.sqrt((ahead - meeting) * (ahead - meeting) + aside * aside) - _PACE * np.fmax(cycles, _F(0))


@inline_kernel
def _chance(z: np.float32) -> np.float32:
    """A sigmoid that, unlike one with an exponential, rounds alike on every machine."""
    return _F(0.5) + _F(0.5) * z / np.sqrt(_F(1) + z * z)
