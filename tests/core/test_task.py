import pickle

import pytest

from touchline.core.task import Term


def test_a_term_is_its_name_and_knows_its_parts():
    term = Term.of("angleDefinedBy(k1, k0, minAngleTaker(k1))")
    assert term == Term("angleDefinedBy", "k1", "k0", Term("minAngleTaker", "k1"))
    assert (term.predicate, term.objects[2].predicate) == ("angleDefinedBy", "minAngleTaker")
    assert term.constants() == ("k1", "k0", "k1")
    assert term.substitute({"k1": "k2", "k0": "k1"}) == "angleDefinedBy(k2, k1, minAngleTaker(k2))"
    assert pickle.loads(pickle.dumps(term)).objects[2].objects == ("k1",)


@pytest.mark.parametrize("name", ["timeLeft", "f(", "f(a))", "f(a,b)", "", "a) b"])
def test_any_name_is_kept_as_it_is(name):
    assert Term.of(name) == name


def test_a_term_is_read_in_any_spacing():
    term = Term.read(" distTo ( a1,nearest( a1 ) ) ")
    assert (term, term.first_word, list(term.parts())) == (
        "distTo(a1, nearest(a1))",
        "dist",
        ["a1", "a1", "nearest(a1)"],
    )
