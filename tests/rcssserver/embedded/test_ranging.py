"""The quick reports of distance and direction are those of the exact formulas, above all beside a rounding edge."""

import numpy as np
import pytest

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.rcssserver.embedded.ranging import TARGETS, report_targets
from touchline.rcssserver.embedded.sensors import sense
from touchline.rcssserver.embedded.world import join, move_player, new_world, step
from touchline.soccer.geometry import direction, length, whole_degrees, wrap
from touchline.soccer.params import make_params
from touchline.soccer.vision import FAR_FLAG, SIGHT_RANGE, seen_distance

LOOKS, MOVERS, COUNT = 4000, 14, 69


@kernel
def count_wrong(targets, params, places, points, faces, half_cone):
    wrong = 0
    for look in range(len(places)):
        for i in range(COUNT):
            targets.x[i], targets.y[i] = points[look, i].real, points[look, i].imag
        report_targets(targets, params, places[look], faces[look], half_cone)
        for i in range(COUNT):
            offset = points[look, i] - places[look]
            angle = wrap(direction(offset) - faces[look])
            if abs(angle) < half_cone and length(offset) < SIGHT_RANGE:
                seen = seen_distance(length(offset), params.quantize_step if i < MOVERS else params.quantize_step_l)
                wrong += targets.dist[i] != seen or targets.dir[i] != whole_degrees(angle)
            else:
                wrong += targets.dist[i] != -1 or targets.dir[i] != whole_degrees(angle)
    return wrong


@pytest.mark.parametrize("steps", [(0.1, 0.01), (0.5, 0.001), (0.0, 0.07)])
@pytest.mark.parametrize("half_cone", [30.0, 47.3, 180.33])
@pytest.mark.parametrize("edge", ["none", "degree", "cone", "logarithm", "decimetre"])
def test_reports_are_those_of_the_exact_formulas(steps, half_cone, edge):
    rng, shape = np.random.default_rng(0), (LOOKS, COUNT)
    distances, angles = np.exp(rng.uniform(-4, 5, shape)), rng.uniform(-180, 180, shape)
    distances[:, 0] = 0.0
    hair = rng.choice([-1, 1], shape) * 10 ** rng.uniform(-9, -3, shape)
    step_of = np.maximum(np.repeat(steps, [MOVERS, COUNT - MOVERS]), 1e-9)
    if edge == "degree":
        angles = np.rint(angles) + 0.5 + hair
    elif edge == "cone":
        angles = np.sign(angles) * min(half_cone, 180) + hair
    elif edge == "logarithm":
        distances = np.exp((np.rint(np.log(distances + 0.01) / step_of) + 0.5) * step_of + hair)
    elif edge == "decimetre":
        distances = np.round(distances, 1) + 0.05 + hair
    places, faces = rng.uniform(-55, 55, LOOKS) + 1j * rng.uniform(-35, 35, LOOKS), rng.uniform(-270, 270, LOOKS)
    points = places[:, None] + distances * np.exp(1j * np.radians(angles + faces[:, None]))
    targets = rec.new_record(TARGETS)
    targets.movers, targets.count = MOVERS, COUNT
    params = make_params({"quantize_step": steps[0], "quantize_step_l": steps[1]})
    assert count_wrong(targets, params, places, points, faces, half_cone) == 0


@pytest.mark.parametrize("flag_step", [0.01, 0.2])
def test_a_spared_sight_has_every_flag_that_a_player_uses(flag_step):
    worlds = new_world(make_params({"visible_angle": 541, "quantize_step_l": flag_step}))
    join(worlds, 0, False)
    worlds[0].players[0].width = rec.NARROW
    percepts = rec.new_records(rec.PERCEPT, 2)
    for x, y in np.random.default_rng(0).integers(-35, 35, (300, 2)) * 2 - 1e-6:  # in the corners of cells
        move_player(worlds, 0, complex(x, y), 0.0, 0j)
        for spare in (0, 1):
            worlds[0].spare_sights = spare
            step(worlds)
            sense(worlds, 0, percepts[spare])
        whole, spared = np.where(percepts["flag_dist"] < FAR_FLAG, percepts["flag_dist"], -1)
        assert spared.tolist() == whole.tolist()
