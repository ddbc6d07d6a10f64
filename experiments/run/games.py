"""Games as plain arrays, as a run's batches and a source's last games are stored."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from touchline.core.game import Game, Outcome

_GAME_ARRAYS = ("seed", "score", "cycles", "ending", "last_features")
_DECISION_ARRAYS = ("cycle", "actor", "features", "action", "explored", "reward", "duration", "outcome")


def pack_games(games: Sequence[Game]) -> dict[str, NDArray[Any]]:
    """Games as plain arrays: some with a row for each game, and some with the decisions of all, end to end."""
    # A method may bring its option in the middle of a batch.
    opted = [np.zeros(len(game.action), np.bool_) if game.by_option is None else game.by_option for game in games]
    return {
        **({"by_option": np.concatenate(opted)} if any(game.by_option is not None for game in games) else {}),
        "decisions": np.array([len(game.action) for game in games]),
        **{name: np.array([getattr(game, name) for game in games]) for name in _GAME_ARRAYS},
        **{name: np.concatenate([getattr(game, name) for game in games]) for name in _DECISION_ARRAYS},
    }


def unpack_games(arrays: Mapping[str, NDArray[Any]]) -> list[Game]:
    return [
        Game(
            seed=int(arrays["seed"][i]),
            score=float(arrays["score"][i]),
            cycles=int(arrays["cycles"][i]),
            ending=Outcome(arrays["ending"][i]),
            last_features=arrays["last_features"][i],
            by_option=arrays["by_option"][start:stop] if "by_option" in arrays else None,
            **{name: arrays[name][start:stop] for name in _DECISION_ARRAYS},
        )
        for i, (start, stop) in enumerate(pairwise([0, *np.cumsum(arrays["decisions"])]))
    ]
