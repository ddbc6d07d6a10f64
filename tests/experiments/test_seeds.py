import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.core.errors import InputError
from touchline.core.game import MAX_SEED
from touchline.experiments.arenas.seeds import Purpose, game_seeds

origins = st.tuples(st.sampled_from(Purpose), st.sampled_from([0, 1, 2, 2**31, 2**32 - 1]))


@given(origins, origins)
def test_the_longest_lists_of_two_purposes_or_seeds_share_no_game(one, other):
    a, b = game_seeds(*one, 2**28), game_seeds(*other, 2**28)
    assert 0 <= a[0] < a[-1] < MAX_SEED
    assert (a[-1] < b[0] or b[-1] < a[0]) == (one != other)


@pytest.mark.parametrize(("seed", "games"), [(-1, 1), (2**32, 1), (0, 0), (0, 2**28 + 1)])
def test_seeds_that_would_overlap_others_are_refused(seed, games):
    with pytest.raises(InputError):
        game_seeds(Purpose.TRAINING, seed, games)
