import math

import numpy as np
import pytest

from touchline.soccer.openings import goal_opening, pass_opening

SHOOTER = 52.5 - 7.01 + 0j  # from where the goal fills a right angle


def shadow(distance):
    return math.degrees(math.atan(0.5425 / distance))


@pytest.mark.parametrize(
    ("offsets", "opening"),
    [
        ([], 90),
        ([-3, 3j], 90),
        ([3], 45 - shadow(3)),
        ([3 + 3j, 3 - 3j], 90 - 2 * shadow(18**0.5)),
        ([3, 1], 45 - shadow(1)),
    ],
)
def test_the_goals_opening_is_its_widest_gap(offsets, opening):
    points = SHOOTER + np.array([*offsets, 0.1], complex)  # the last is no opponent
    assert goal_opening(SHOOTER, points, (1 << len(offsets)) - 1) == pytest.approx(opening)


def test_a_passes_opening_is_the_longest_run_of_clear_rays():
    rng, rays = np.random.default_rng(0), np.linspace(-45, 45, 9001)
    for mate, *opponents in rng.uniform(-8, 8, (100, 12, 2)) @ [1, 1j]:
        blocked = np.zeros(len(rays), bool)
        for one in opponents:
            blocked |= (abs(rays - np.angle(one / mate, deg=True)) < shadow(abs(one))) & (abs(one) < abs(mate))
        longest = np.diff(np.flatnonzero([True, *blocked, True])).max() / 100
        assert pass_opening(0j, mate, np.array(opponents), 2**11 - 1) == pytest.approx(longest, abs=0.03)
