import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from touchline.core.errors import InputError
from touchline.core.task import Feature, Task
from touchline.learning.transfer.mapping import examples, parse_mapping, read_mapping
from touchline.soccer.tasks import load_task

KEEPAWAY, BREAKAWAY = load_task("keepaway-3v2").task, load_task("breakaway-3v2").task
TABLE_10 = read_mapping("ka-to-ba")


def parse(text):
    return parse_mapping(text, KEEPAWAY, BREAKAWAY, "mine.toml")


def right_column(mapping, view=0):
    features, actions, view = mapping.target.features, mapping.target.actions, mapping.views[view]
    return [features[j].name if scale else shift for j, scale, shift in view.readings] + [
        actions[j] for _, j in view.actions
    ]


def test_the_shipped_table_10_is_the_papers():
    mapping = parse(TABLE_10)
    assert right_column(mapping) == [
        *("distBetween(a0, a1)", "distBetween(a0, a2)", "distBetween(a0, d0)", "distBetween(a0, d0)"),
        *("distBetween(a1, minDistDefender(a1))", "distBetween(a2, minDistDefender(a2))"),
        *("angleDefinedBy(a1, a0, minAngleDefender(a1))", "angleDefinedBy(a2, a0, minAngleDefender(a2))"),
        *(15, 15, 15, 10, 10, "pass(a1)", "pass(a2)"),
    ]
    assert mapping.objects == {"k0": "a0", "k1": "a1", "k2": "a2", "t0": "d0", "t1": "d0"} | {
        f"min{measure}Taker(k{i})": f"min{measure}Defender(a{i})" for measure in ("Dist", "Angle") for i in (1, 2)
    }


def test_the_shipped_table_7_has_the_papers_two_mappings():
    tasks = (load_task(name).task for name in ("movedownfield-3v2", "movedownfield-4v3"))
    mapping = parse_mapping(read_mapping("md-to-md"), *tasks)
    features = (
        "distBetween(a0, a1) distBetween(a0, a3) distBetween(a0, d0) distBetween(a0, d2) "
        "distBetween(a1, minDistDefender(a1)) distBetween(a3, minDistDefender(a3)) "
        "angleDefinedBy(a1, a0, minAngleDefender(a1)) angleDefinedBy(a3, a0, minAngleDefender(a3)) "
        "distToRightEdge(a0) distToRightEdge(a1) distToRightEdge(a3) timeLeft"
    )
    assert " ".join(right_column(mapping)) == f"{features} moveAhead moveAway moveLeft moveRight pass(a1) pass(a3)"
    assert " ".join(right_column(mapping, 1)) == f"{features.replace('a3', 'a2')} pass(a2)"


def test_a_file_goes_before_an_example_and_a_missing_one_lists_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ka-to-ba").write_bytes(b"\xef\xbb\xbf# mine\r\n")
    assert read_mapping("ka-to-ba") == "# mine\n"
    with pytest.raises(InputError, match=", ".join(examples())):
        read_mapping("ka-to-md")


def test_names_may_be_spaced_and_spelled_as_in_advice():
    tidy = TABLE_10.replace("= 10", '= "distBetween(a0, goalCenter)"')
    loose = TABLE_10.replace("= 10", '= " distBetween ( Goal,a0 )"').replace("(k0, fieldCenter)", "(fieldCenter,a0)")
    assert parse(loose.replace("Goal", "GoalCenter")) == parse(loose.replace("Goal", "goal")) == parse(tidy)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"pass(a2)"', '"pass(a3)"', r'action "pass\(k2\)": breakaway-3v2 has no action .*Did you mean .pass\(a'),
        ("(k1, fieldCenter)", "(k1, fieldCentre)", r"fieldCentre.*Did you mean 'distBetween\(k1, fieldCenter\)'"),
        ('t1 = "d0"', 't1 = "d1"', r"object \"t1\": breakaway-3v2 has no object 'd1'. Did you mean"),
        ('t1 = "d0"', "", r"nothing stands for 'distBetween\(k0, t1\)'.* = 14.5"),
        ("(k1, fieldCenter)", "(fieldCenter, k0)", r"the same as \"distBetween\(k0, fieldCenter\)\""),
        ("= 15", "= 150", "it is never 150. Give a value from 0 to 15"),
        ("= 15", '= "15"', "without quotes"),
        ("= 15", "= nan", "must be a number"),
        ("= 15", "= true", "must be a number"),
        ("= 15", '= { feature = "timeLeft", scael = 2 }', "Did you mean 'scale'"),
        ("= 15", '= { feature = "timeLeft", scale = 0 }', "a scale of 0"),
        ("= 15", "= { scale = 2 }", "say which feature"),
        ("[features]", "[feature]", "Did you mean 'features'"),
        ('"pass(k1)"', "pass(k1)", r"not valid TOML.*line 22.*straight quotes"),
        ("k0 = ", "k0 =\xa0", r"not valid TOML.*k0 =\\xa0"),
        ("keepaway-3v2", "keepaway-4v3", "its source is keepaway-4v3, not keepaway-3v2"),
        ("[objects]", "weight = 0\n[objects]", "a weight must be above 0"),
        ("[objects]", "[objects]\nweight = 2", "move this line above"),
        ("[actions]", "[also]", "double brackets"),
        ("[actions]", "[[also]]\n[also.actions]\nholdBall = 3", r'also\]\] number 1, action "holdBall": 3 is not a'),
        ("[actions]", "[actions]\n[[also]]\n[also.actions]", "it maps no action"),
        ("[actions]", "[[also]]\n" * 500, "the most that a file may have is 500"),
        ("= 15", "= " + "[" * 5000, "not valid TOML"),
        ('"d0"', '"' + "f(" * 5000 + ")" * 5000 + '"', "is not a name"),
        (TABLE_10, "", "it maps nothing"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_entry_and_a_way_out(old, new, message):
    with pytest.raises(InputError, match=f"^mine.toml.*{message}"):
        parse(TABLE_10.replace(old, new))


@given(st.integers(200, len(TABLE_10)), st.integers(0, 12), st.text('"[]{}=,.()# \n-a1k', max_size=4))
def test_any_slip_gives_a_message_or_a_mapping_that_reads_back(at, cut, typed):
    try:
        mapping = parse(TABLE_10[:at] + typed + TABLE_10[at + cut :])
    except InputError as error:
        assert str(error).startswith("mine.toml")
    else:
        assert parse(mapping.to_toml()) == mapping


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
def test_names_are_read_in_any_letter_case(case):
    source, target = (load_task(name).task for name in ("keepaway-3v2", "breakaway-3v2"))
    text = read_mapping("ka-to-ba")
    retyped = re.sub(r'"[^"]*"|\b[kt]\d\b', lambda name: case(name[0]), text)
    assert retyped != text
    assert parse_mapping(retyped, source, target) == parse_mapping(text, source, target)


def test_a_name_that_fits_two_in_its_letters_must_be_exact():
    task = Task("twins", (Feature("x", 0, 1),), ("goUp", "goup"))
    assert parse_mapping('actions = { goUp = "goup" }', task, task).covered == (1,)
    with pytest.raises(InputError, match="'GOUP' could be 'goUp' or 'goup', which differ only in letter case"):
        parse_mapping('actions = { goUp = "GOUP" }', task, task)
