"""Which decisions the fitted learner keeps, and how long its actions take."""

import numpy as np

from touchline.core.game import Floats
from touchline.learning.experience import NO_ACTION, UNKNOWN, Experience


def trimmed(steps: Experience, room: int) -> Experience:
    """The latest decisions, and a fifth from the very first: only those show what the bad actions lead to."""
    if len(steps) <= room:
        return steps
    first = room // 5
    kept = steps[np.r_[:first, first - room : 0]]
    if first:  # the last of them is cut off from its sequel
        kept.action[first - 1], kept.sequel[first - 1] = NO_ACTION, UNKNOWN
    return kept


def slowness(steps: Experience, actions: int) -> Floats:
    """The logarithm of each action's mean duration over the quickest's. One not yet taken is like the rest."""
    taken = steps.action != NO_ACTION
    action, duration = steps.action[taken], np.maximum(steps.duration[taken], 1)
    usual = duration.mean() if len(duration) else 1.0
    means = (np.bincount(action, duration, actions) + usual) / (np.bincount(action, minlength=actions) + 1)
    return np.log(means / means.min())
