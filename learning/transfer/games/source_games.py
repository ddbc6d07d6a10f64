"""A source's latest experience, in the target's terms and units, and the returns of a game."""

from dataclasses import replace

import numpy as np

from touchline.core.errors import InputError
from touchline.core.game import Game
from touchline.learning.learners import LearnerSettings
from touchline.learning.returns import discounted
from touchline.learning.transfer.mapping import Mapping
from touchline.learning.transfer.method import Source


def reward_factor(mapping: Mapping) -> float:
    """Tasks that keep the same kind of score pay in the same units. Others are matched by their ranges of values."""
    return 1.0 if mapping.source.score_name == mapping.target.score_name else mapping.exchange_rate


def latest_games(source: Source, mapping: Mapping, decisions: int) -> list[Game]:
    """The fewest of the source's last games that hold so many decisions, or all. None of them is empty."""
    count = int(np.searchsorted(np.cumsum([len(game.action) for game in reversed(source.games)]), decisions)) + 1
    mapped, factor = mapping.games([game for game in source.games[-count:] if len(game.action)]), reward_factor(mapping)
    games = [replace(game, reward=game.reward * factor) for game in mapped if len(game.action)]
    if not games:
        raise InputError(
            f"{source.name} took no action that has a counterpart in {mapping.target.name}. "
            "Train it for more games, or give another mapping."
        )
    return games


def returns(game: Game, settings: LearnerSettings, left: float = 0.0) -> list[float]:
    """The reward from each decision on, discounted as the learner does, and last `left`, what followed the game."""
    return discounted(game.reward, settings.discount_over(game.duration), left)
