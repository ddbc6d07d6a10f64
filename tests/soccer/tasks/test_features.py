"""Table 1, through a player's own `describe`, against the features' names read as plain geometry."""

import cmath
import math

import numpy as np
import pytest

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.agents.roles.mind import MIND, describe, seat_mind
from touchline.core.records import LEFT, new_record
from touchline.soccer.params import make_params
from touchline.soccer.tasks import load_task
from touchline.soccer.tasks.features import SITUATION, arrange, measure
from touchline.soccer.tasks.rules import GOALIE, LEARNER, ON_BALL, OPPONENT, OUTFIELD


def described(setup, learners, opponents, goalie=None, cycle=0):
    mind = new_record(MIND)
    seat_mind(mind, setup, make_params(), setup.seats()[0], LEFT, 1)
    mind.belief.clock = cycle
    theirs = [*opponents]
    if goalie is not None:
        theirs.insert(len(theirs) // 2, goalie)
    for i, place in [*enumerate(learners, ME), *enumerate(theirs, OPPONENTS)]:
        track = mind.belief.tracks[i]
        track.pos, track.ever_seen, track.goalie = place, True, place is goalie
    values = np.zeros(len(setup.task.features))
    describe(mind, setup.rules[0], ON_BALL)
    measure(setup.rules[0], setup.rules[0].roles[ON_BALL], mind.situation, values)
    return dict(zip((feature.name for feature in setup.task.features), values, strict=True))


def angle(a, vertex, b):
    return abs(math.degrees(cmath.phase((a - vertex) / (b - vertex))))


def table_1(family, side, learners, opponents, goalie, cycle):
    """Each feature of the paper's table, by name."""
    us, them, title = ("k", "t", "Taker") if family == "keepaway" else ("a", "d", "Defender")
    me, chooser = learners[0], f"{us}0"
    ours = {f"{us}{i}": p for i, p in enumerate(sorted(learners, key=lambda p: abs(p - me)))}
    theirs = {f"{them}{i}": p for i, p in enumerate(sorted(opponents, key=lambda p: abs(p - me)))}
    mates = {name: p for name, p in ours.items() if name != chooser}
    table = {f"distBetween({chooser}, {name})": abs(p - me) for name, p in (mates | theirs).items()}
    for name, p in mates.items() if opponents else ():
        table[f"distBetween({name}, minDist{title}({name}))"] = min(abs(p - o) for o in opponents)
        table[f"angleDefinedBy({name}, {chooser}, minAngle{title}({name}))"] = min(angle(p, me, o) for o in opponents)
    if family == "keepaway":
        return table | {f"distBetween({name}, fieldCenter)": abs(p) for name, p in (ours | theirs).items()}
    if family == "movedownfield":
        table |= {f"distToRightEdge({name})": side / 2 - p.real for name, p in ours.items()}
        return table | {"timeLeft": 25 - cycle / 10}
    parts = {"goalLeft": 52.5 - 14.02j / 3, "goalRight": 52.5 + 14.02j / 3, "goalCenter": 52.5}
    for name, p in ours.items():
        table |= {f"distBetween({name}, {other})": abs(p - q) for other, q in (parts | {"goalie": goalie}).items()}
    table |= {f"angleDefinedBy({name}, a0, goalie)": angle(p, me, goalie) for name, p in (mates | parts).items()}
    table["angleDefinedBy(topRightCorner, goalCenter, a0)"] = angle(52.5 - side / 2 * 1j, 52.5, me)
    return table | {"timeLeft": 10 - cycle / 10}


@pytest.mark.parametrize("field", [None, 66])
@pytest.mark.parametrize(("m", "n"), [(2, 1), (3, 2), (4, 3), (2, 5), (7, 6), (11, 1), (11, 11)])
@pytest.mark.parametrize("family", ["keepaway", "movedownfield", "breakaway"])
def test_every_feature_is_what_its_name_says(family, m, n, field):
    setup, rng = load_task(f"{family}-{m}v{n}", field), np.random.default_rng(m * n)
    centre = 52.5 - setup.field / 2 if family == "breakaway" else 0
    for cycle in range(0, 100, 7):
        places = [centre + complex(x, y) for x, y in rng.uniform(-0.5, 0.5, (m + n, 2)) * setup.field]
        goalie = places.pop() if family == "breakaway" else None
        scene = (places[:m], places[m:], goalie, cycle)
        assert described(setup, *scene) == pytest.approx(table_1(family, setup.field, *scene), abs=1e-6)


def test_keepaway_has_the_benchmarks_thirteen_numbers():
    # Right-angled triangles with sides of 3, 4, 5 and 5, 12, 13, seen from the centre.
    found = described(load_task("keepaway-3v2", 30), [0j, 5 + 12j, 4 + 0j], [-6j, 4 + 3j])
    assert found == pytest.approx(
        {
            **{"distBetween(k0, k1)": 4, "distBetween(k0, k2)": 13, "distBetween(k0, t0)": 5, "distBetween(k0, t1)": 6},
            **{"distBetween(k1, minDistTaker(k1))": 3, "distBetween(k2, minDistTaker(k2))": math.sqrt(1 + 81)},
            "angleDefinedBy(k1, k0, minAngleTaker(k1))": 36.870,
            "angleDefinedBy(k2, k0, minAngleTaker(k2))": 67.380 - 36.870,
            **{f"distBetween({p}, fieldCenter)": d for p, d in dict(k0=0, k1=4, k2=13, t0=5, t1=6).items()},
        },
        abs=1e-3,
    )


def test_a_player_off_the_field_is_at_the_end_of_a_features_range():
    found = described(load_task("movedownfield-2v1", 20), [12 + 0j, -40 + 0j], [0j])
    assert (found["distToRightEdge(a0)"], found["distToRightEdge(a1)"], found["distBetween(a0, a1)"]) == (0, 20, 29)


def test_hfos_own_features_measure_a_lane_an_opening_and_a_side():
    setup, situation = load_task("hfo-2v2"), new_record(SITUATION)
    rules, role = setup.rules[0], setup.rules[0].roles[ON_BALL]
    # The defender is 5 m to the left of the way to the goal, and as far from a pass that is played straight left.
    situation.points[[LEARNER, LEARNER + 1, OPPONENT, GOALIE]] = 30, 30 - 20j, 35 - 5j, 50
    values = np.zeros(len(setup.task.features))
    arrange(rules, role, situation)
    measure(rules, role, situation, values)
    found = {feature.name: value for feature, value in zip(setup.task.features, values, strict=True)}
    assert found["bearingOf(d0)"] == pytest.approx(-45)
    assert found["room(left)"] == pytest.approx(np.hypot(5, 2.5))
    assert found["bearingOf(aheadRight)"] == pytest.approx(45)
    assert found["distBetween(a0, goalLeft)"] == pytest.approx(np.hypot(22.5, 6))
    assert found["headStart(a1)"] == pytest.approx(np.hypot(5, 2) - 7 / 2.6)
    assert found["headStart(goalCenter)"] == pytest.approx(-20 / 2.6)  # the goalie stands in the way
    assert found["passOpening(a1)"] == pytest.approx(90 - np.degrees(np.arctan(0.5425 / 50**0.5)))
    assert found["goalOpening(a0)"] == pytest.approx(np.degrees(np.arctan(7.01 / 22.5) - np.arctan(0.5425 / 20)))


def test_a_taker_counts_the_teammates_who_are_nearer_to_each_keeper():
    setup, situation = load_task("keepaway-3v3", role="takers"), new_record(SITUATION)
    rules, values = setup.rules[0], np.zeros(len(setup.task.features))
    role = rules.roles[OUTFIELD]
    situation.points[LEARNER : LEARNER + 3] = [0, 4 + 3j, -9]
    situation.points[OPPONENT : OPPONENT + 2], situation.points[role.me] = [1, -3], 4
    arrange(rules, role, situation)
    measure(rules, role, situation, values)
    named = dict(zip((feature.name for feature in setup.task.features), values, strict=True))
    assert [named[f"nearerTeammates(k{i})"] for i in range(3)] == [2, 0, 2]
