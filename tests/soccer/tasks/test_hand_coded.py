import numpy as np
import pytest

from touchline.core.records import new_record
from touchline.soccer.tasks import load_task
from touchline.soccer.tasks import rules as r
from touchline.soccer.tasks.features import SITUATION, arrange


@pytest.mark.parametrize(
    ("name", "learners", "opponents", "goalie", "action"),
    [
        # The benchmark's rule: 4 × the teammate's distance to a taker, plus its angle, must beat 90.
        ("keepaway-3v1", [0, 6j, 9], [5.1], 0, "holdBall"),
        ("keepaway-3v1", [0, 6j, 9], [4.9], 0, "pass(k1)"),  # 31 + 90
        ("keepaway-3v1", [0, 6j, -9], [4], 0, "pass(k2)"),  # 52 + 180
        ("keepaway-3v1", [0, 5 + 7j, 9], [4], 0, "holdBall"),  # 28 + 54
        ("keepaway-3v1", [-25, -25 + 15j, 28], [-21], 0, "pass(k1)"),  # not 196 + 0, which is 53 m off
        ("movedownfield-3v1", [0, 5 + 8j, -5 - 9j], [8], 0, "moveAhead"),
        ("movedownfield-3v2", [0, 3 + 8j, 3 - 9j], [4, 3 + 6j], 0, "pass(a2)"),
        ("breakaway-2v1", [30, 30 + 8j], [], 47, "moveAhead"),
        ("breakaway-2v1", [42, 42 + 8j], [], 47 - 3j, "shoot(goalRight)"),
        ("breakaway-2v1", [39, 42 + 8j], [], 46.5, "pass(a1)"),
    ],
)
def test_hand_coded_choices(name, learners, opponents, goalie, action):
    setup, situation = load_task(name), new_record(SITUATION)
    situation.points[r.LEARNER : r.LEARNER + len(learners)] = learners
    situation.points[r.OPPONENT : r.OPPONENT + len(opponents)] = opponents
    situation.points[r.GOALIE] = goalie
    role, rule = setup.rules[0].roles[r.ON_BALL], setup.spec.policies["hand-coded"]
    arrange(setup.rules[0], role, situation)
    assert setup.task.actions[rule.choose(situation, role, np.array(rule.thresholds))] == action
