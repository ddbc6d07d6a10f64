"""The seed of each game, from the user's one seed."""

from enum import IntEnum

from touchline.core.errors import InputError

_SEED_BITS = 32
_GAME_BITS = 28


class Purpose(IntEnum):
    TRAINING = 0
    TESTING = 1
    REFERENCE = 2  # the fixed policies' levels in a report
    TUNING = 3  # the search for `tuned`


def game_seeds(purpose: Purpose, seed: int, games: int) -> range:
    """Seeds for so many games. Purpose, seed and game number each have bits of their own, so no two lists overlap.

    A model is therefore never tested on a game that it, or any other run, was trained on.
    """
    if not 0 <= seed < 2**_SEED_BITS:
        raise InputError(f"The seed is {seed}. Give one from 0 to {2**_SEED_BITS - 1}.")
    if not 1 <= games <= 2**_GAME_BITS:
        raise InputError(f"Cannot play {games} games. Ask for 1 to {2**_GAME_BITS}.")
    first = (purpose << _SEED_BITS | seed) << _GAME_BITS
    return range(first, first + games)
