"""§6.1's choice of examples."""

import numpy as np
import pytest

from touchline.core.game import Outcome
from touchline.learning.transfer.clauses.examples import Decisions, skill_examples
from touchline.learning.transfer.clauses.language import shared_heads
from touchline.soccer.tasks import load_task

HOLD, PASS = 0, 1


def verdict(action, outcome, q, usual=(10.0, 20.0), skill="pass"):
    """What one decision is for a skill, among many received passes that are worth from half to twice the usual."""
    task = load_task("keepaway-2v1").task
    head = {head.name: head for head in shared_heads(task, task, {})}[skill]
    rest = np.linspace(0.5, 2, 300)[:, None] * usual
    decisions = Decisions(
        game=np.arange(301),
        states=np.zeros((301, len(task.features))),
        action=np.r_[action, [PASS] * 300],
        outcome=np.r_[outcome, [Outcome.RECEIVED] * 300],
    )
    examples, games = skill_examples(head, decisions, np.vstack([q, rest]))
    return bool(examples.positive[0]) if games[0] == 0 else None


# The 10th percentile of the passes' values is 13, and their median 25.
@pytest.mark.parametrize(
    ("action", "outcome", "q", "expected"),
    [
        (PASS, Outcome.RECEIVED, (20, 21.1), True),
        (PASS, Outcome.RECEIVED, (20, 20.9), None),  # no clear lead
        (PASS, Outcome.RECEIVED, (5, 12), None),  # no action is good
        (PASS, Outcome.TAKEN, (10, 30), False),
        (PASS, Outcome.KEPT, (10, 30), False),  # nobody else got it
        (PASS, Outcome.CUT, (10, 30), None),
        (HOLD, Outcome.KEPT, (20, 18.9), False),
        (HOLD, Outcome.KEPT, (20, 19.1), None),
        (HOLD, Outcome.KEPT, (40, 26), None),  # a pass would have been good too
        (HOLD, Outcome.KEPT, (12, 5), None),
    ],
)
def test_only_clear_decisions_are_examples(action, outcome, q, expected):
    assert verdict(action, outcome, q) is expected


def test_a_hold_is_meant_to_keep_the_ball():
    assert verdict(HOLD, Outcome.KEPT, (30, 20), skill="holdBall") is True
    assert verdict(HOLD, Outcome.RECEIVED, (30, 20), skill="holdBall") is False


def test_with_negative_values_the_lead_must_still_be_a_lead():
    # −20.5 is more than 1.05 × −20.
    assert verdict(PASS, Outcome.RECEIVED, (-20, -20.5), usual=(-40, -20)) is None
    assert verdict(PASS, Outcome.RECEIVED, (-20, -18), usual=(-40, -20)) is True


def test_a_smaller_lead_counts_when_hardly_any_is_of_five_percent():
    assert verdict(PASS, Outcome.RECEIVED, (20, 20.6), usual=(20, 20.4)) is True
    assert verdict(PASS, Outcome.RECEIVED, (20, 20.2), usual=(20, 20.4)) is None
