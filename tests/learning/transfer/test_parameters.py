"""A method's options."""

import math

import pytest
from pydantic import Field

from touchline.core.errors import InputError
from touchline.learning.transfer.parameters import checked, columns
from touchline.soccer.tasks import load_task

OPTIONS = {"games": Field(25, ge=1), "gap": Field(0.5, ge=0, le=1), "shuffled": Field(False), "plain": 1}


def test_defaults_fill_in_and_a_plain_option_takes_anything():
    values = checked(OPTIONS, {"games": 1e4, "gap": 1, "plain": "any"})
    assert values == {"games": 10_000, "gap": 1.0, "shuffled": False, "plain": "any"}
    assert type(values["games"]) is int


@pytest.mark.parametrize(
    ("name", "values", "wanted"),
    [
        ("games", [0, 1.5, True, "25", math.inf], "a whole number, at least 1"),
        ("gap", [2, math.nan, False, [0.5]], "a number, at least 0, at most 1"),
        ("shuffled", [1, "no"], "true or false"),
    ],
)
def test_a_refusal_says_what_is_wanted(name, values, wanted):
    for value in values:
        with pytest.raises(InputError) as error:
            checked(OPTIONS, {name: value})
        assert str(error.value) == f"The option {name} cannot be {value!r}. Give {wanted}."


def test_features_are_named_in_any_letter_case():
    task = load_task("breakaway-2v1").task
    named = [task.features[i].name for i in columns({"senses": "TIMELEFT + DistBetween(A0,a1)"}, "senses", task)]
    assert named == ["distBetween(a0, a1)", "timeLeft"]
