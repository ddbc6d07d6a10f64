"""A source's decisions, and those among them that are clear examples of a skill (§6.1 of the paper)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from touchline.core.errors import InputError
from touchline.core.game import Outcome
from touchline.learning.transfer.clauses.clause import Bools, Floats, Head, Ints, Side
from touchline.learning.transfer.clauses.search import Examples
from touchline.learning.transfer.method import Source

# The paper's 1.05 and 0.95.
_CLEAR_LEAD = 0.05
# The lead is lowered if it would leave fewer positive examples than this, as it does once all actions are nearly sure.
_WANTED = 200

# These endings say nothing of whether an action did its job.
_UNDECIDED = (Outcome.TIME_UP, Outcome.CUT)


class Decisions(NamedTuple):
    """A row for each decision of a source's games."""

    game: Ints
    states: Floats
    action: Ints
    outcome: Ints

    @classmethod
    def of(cls, source: Source) -> "Decisions":
        counts = [len(game.action) for game in source.games]
        if not any(counts):
            raise InputError(f"{source.name} holds no decisions to learn from. Train it for more games.")
        states, action, outcome = (
            np.concatenate([getattr(game, name) for game in source.games]) for name in ("features", "action", "outcome")
        )
        return cls(np.repeat(np.arange(len(counts)), counts), states, action, outcome)

    def examples(self, positive: Bools, negative: Bools) -> tuple[Examples, Ints]:
        """The examples that two tables of decisions by a head's actions mark, and the game of each."""
        rows, instances = np.nonzero(positive | negative)
        return Examples(self.states[rows], instances, positive[rows, instances]), self.game[rows]


def skill_examples(head: Head, decisions: Decisions, q: Floats) -> tuple[Examples, Ints]:
    """A skill's examples, and the game of each, given every action's value `q` at each decision.

    Positive: it was used, did what it is for, and its value is not low and leads all others clearly.
    Negative: it was used and failed; or another action was, whose value is not low and leads its own, low one clearly.
    """
    actions = head.actions[Side.SOURCE]
    used = decisions.action[:, None] == actions
    succeeded = np.isin(decisions.outcome, head.successes)[:, None]
    failed = ~succeeded & ~np.isin(decisions.outcome, _UNDECIDED)[:, None]
    own, taken = q[:, actions], np.take_along_axis(q, decisions.action[:, None], axis=1)
    promising = taken > np.percentile(taken, 10)

    rival = np.where(np.arange(q.shape[1]) == decisions.action[:, None], -np.inf, q).max(axis=1, keepdims=True)
    leads = _share(taken - rival, rival)
    best = used & succeeded & promising & (leads > 0)
    clear = _clear_lead(leads[best.any(axis=1), 0].tolist())
    passed_over = ~used & promising & (_share(taken - own, taken) >= clear) & (own <= np.median(own))
    return decisions.examples(best & (leads >= clear), passed_over | (used & failed))


def _clear_lead(leads: Sequence[float]) -> float:
    return min([_CLEAR_LEAD, *sorted(leads, reverse=True)[:_WANTED]])


def _share(gap: Floats, of: Floats) -> Floats:
    """A gap as a share of a value's size, so that it keeps its sign where values are zero or negative."""
    return gap / np.clip(np.abs(of), 1e-12, 1e12)
