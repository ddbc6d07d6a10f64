"""Advice as people type and save it: the same rules, or a message that says where the mistake is and what to do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from touchline.core.errors import InputError
from touchline.core.task import Feature, Task
from touchline.learning.advice import load_advice, parse_advice
from touchline.soccer.tasks import load_task

TASK = load_task("breakaway-3v2").task
THEN = " THEN prefer moveAhead over moveAway"
CLEAN = """IF distBetween(a0, GoalPart) <= 10
AND angleDefinedBy(GoalPart, a0, goalie) >= 40 - timeLeft
THEN prefer shoot(GoalPart) over all actions by 0.5
gain(Teammate, Value) :- Value is 2 * diffGoalDistance(Teammate).
pass(Teammate) :- distBetween(a0, Opponent) >= 4.
Add to pass(Teammate): gain(Teammate, Value), Value >= 1
"""


@pytest.mark.parametrize(
    "changes",
    [
        {"IF": "if", "AND": "And", "THEN": "then", "prefer": "PREFER", "over all actions by": "Over ALL Actions BY"},
        {"Add to": "ADD TO", " is ": " IS "},
        {"distBetween": "DistBetween", "a0": "A0", "goalie": "GOALIE", "timeLeft": "TimeLeft", "shoot": "SHOOT"},
        {"GoalPart": "goalpart", "Teammate": "TEAMMATE", "Opponent": "opponent", "pass": "Pass"},
        {"diffGoalDistance": "diffgoaldistance", ": gain": ": Gain", "Value >=": "value >=", "Value) :-": "VALUE) :-"},
        {" ": "\t"},
        {" ": "\N{NO-BREAK SPACE}"},
        {", ": ",", " >= ": ">=", " - ": "-", " :- ": ":-"},
        {"(": " ( ", ")": " ) "},
        {">=": "≥", "<=": "≤", " - ": " − ", "*": "×"},
        {"<=": "=<", "\nAND": ", and", "\nTHEN": ", then", "0.5": ".50.", "40": "4e1"},
        {"\n": " "},
        {"\n": "\n\n  \n"},
        {"\n": "\r\n"},
        {"\n": " # IF ≥ (\r"},
        {"\n": " % a comment\n// another\n/* and one\nof two lines */"},
        {"IF": "\ufeffIF", "gain(Teammate, Value) :-": "\ufeffgain(Teammate, Value) :-"},
    ],
)
def test_spellings_give_the_same_rules(tmp_path, changes):
    text = CLEAN
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    path = tmp_path / "my advice.txt"
    path.write_bytes(text.encode())
    expected = parse_advice(CLEAN, TASK)
    assert len(expected.advice.rules) == 5
    assert load_advice(path, TASK) == parse_advice(text, TASK) == expected


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
def test_names_are_read_in_any_letter_case(rules, case):
    text = (
        "If distBetween(a0, goalCenter) > 12 then prefer moveAhead over moveAway\n"
        "If distBetween(a0, OtherTeammate) < distBetween(Teammate, minDistDefender(Teammate))\n"
        "and distBetween(a0, Teammate2) < 9 then prefer pass(Teammate) over the move actions"
    )
    assert rules(case(text)) == rules(text)


def test_a_feature_that_is_named_like_an_action_stays_a_feature(rules):
    assert rules("Shoot :- timeLeft < 1.\nIF Shoot" + THEN) == ["IF Shoot >= 1" + THEN]


def test_an_object_that_is_missing_is_not_read_as_a_numbered_variable():
    task = Task("house", (Feature("light(room1)", 0, 1),), ("stay", "go"), types={"Room": ("room1",)})
    with pytest.raises(InputError, match="no object or type 'room7'"):
        parse_advice("IF light(room7) > 0 THEN prefer go over stay", task)


# In each, ^ marks where the message must point.
MISTAKES = [
    ("IF ^distBetwen(a0, a1) < 5" + THEN, "no feature 'distBetwen'. Did you mean 'distBetween'?"),
    ("near :- timeLeft < 1.\nNear :- timeLeft < 2.\nIF ^NEAR" + THEN, "'Near' or 'near', which differ only in letter"),
    ("IF ^stamina < 5" + THEN, "It has angleDefinedBy, diffGoalDistance, distBetween, timeLeft."),
    ("IF distBetween(a0, ^goalCentre) < 5" + THEN, "Did you mean 'goalCenter'?"),
    ("IF distBetween(a0, ^Teamate) < 5" + THEN, "Did you mean 'Teammate'?"),
    ("IF distBetween(a0, ^X) < 5" + THEN, "A variable is named after its type: Attacker,"),
    ("IF distBetween(a0, ^a3) < 5" + THEN, "breakaway-3v2 has no object or type 'a3'"),
    ("IF ^distBetween(a1, a2) < 5" + THEN, "no feature 'distBetween(a1, a2)'. The nearest is 'distBetween(a0, a2)'"),
    ("IF ^angleDefinedBy(GoalPart, goalie) > 5" + THEN, "The nearest is 'angleDefinedBy(GoalPart, a0, goalie)'"),
    ("IF ^diffGoalDistance(a0) > 5" + THEN, "The nearest is 'diffGoalDistance(Teammate)'"),
    ("IF ^diffGoalDistance(a1, V) > 5" + THEN, "wrong number of arguments"),
    ("ALWAYS prefer ^moveAhed over pass", "Did you mean 'moveAhead'?"),
    ("ALWAYS prefer moveAhead over the ^shot actions", "Did you mean 'shoot'?"),
    ("ALWAYS prefer ^dribble over pass", "Its actions are moveAhead,"),
    ("ALWAYS prefer ^pass(goalie) over shoot", "no action 'pass(goalie)'"),
    ("^ALWAYS prefer moveAhead over moveAhead", "only over itself"),
    ("ALWAYS prefer pass over shoot by ^-1", "cannot be negative"),
    ("ALWAYS Q(pass) ^<= 1", "only set a floor"),
    ("^pas(Teammate) :- timeLeft > 1.", "Did you mean 'pass'?"),
    ("shot(^goalLeft) :- timeLeft > 1.", "Did you mean 'shoot'?"),
    ("Add to pass(Teammate): diffGoalDistance(Teammate, Value), ^Valeu > 1", "Did you mean 'Value'?"),
    ("Add to pass(Teammate): diffGoalDistance(Teammate, ^Value)", "never used"),
    ("ALWAYS prefer pass over shoot\n^Shooting\n\nIF timeLeft < 5" + THEN, "'Shooting' begins no statement"),
    ("^distBetween(a0, oppositePart(goalLeft)) < 5" + THEN, "A rule starts with IF"),
    ("^IFF timeLeft < 5" + THEN, "Did you mean 'IF'?"),
    ("IF timeLeft < 5\n^THN prefer pass over shoot", "Did you mean 'THEN'?"),
    ("IF timeLeft < 5 THEN ^perfer pass over shoot", "Did you mean 'prefer'?"),
    ("ALWAYS prefer pass over all ^action", "Did you mean 'actions'?"),
    ("ALWAYS prefer pass ^to shoot", "expected ',', 'AND', 'over' or 'actions'"),
    ("IF timeLeft < 5\r\n\t^timeLeft > 1" + THEN, "'AND' or 'THEN'"),
    ("IF distBetween(a0, a1 ^< 5" + THEN, "expected ')' or ','"),
    ("pass(Teammate) :- timeLeft < 5^\n\n", "ends too soon"),
    ("IF timeLeft < 5" + THEN + "\n^prefer pass over shoot", "an 'IF … THEN' or an 'ALWAYS' of its own"),
    ("IF timeLeft < 1 ^OR timeLeft > 5" + THEN, "There is no OR"),
    ("IF ^not timeLeft < 1" + THEN, "There is no NOT"),
    ("IF timeLeft < 1,^5" + THEN, "Decimals take a point"),
    ("IF distBetween(a0, a1) < 10^m" + THEN, "without units"),
    ("IF timeLeft < 10^% AND timeLeft > 1\n" + THEN, "without units"),
    ("\ufeff^/* IF", "never closed"),
    ("IF ^timeLeft" + THEN, "not a condition"),
    ("IF timeLeft * ^timeLeft < 5" + THEN, "must be linear"),
    ("IF 1 / ^timeLeft < 5" + THEN, "must be linear"),
    ("IF timeLeft / ^0 < 5" + THEN, "divides by zero"),
    ("IF timeLeft < ^1e999" + THEN, "too large"),
    ("IF timeLeft < 1 / ^1e-320" + THEN, "too large"),
    ("IF ^__import__('os') > 1" + THEN, "found '_'"),
    ("IF V is 1, ^V is 2" + THEN, "already has a value"),
    ("^timeLeft(V) :- V is 1.", "already has a feature"),
    ("f :- timeLeft > 1.\n^f :- timeLeft > 2.", "already defined, on line 1"),
    ("^f(V) :- V is g + 1.\ng(V) :- V is f.", "f uses g uses f"),
    ("^f(V) :- V is distBetween(a0, Teammate).", "depends on Teammate"),
    ("^f(V) :- V is timeLeft, V > 1.", "cannot also have conditions"),
]


@pytest.mark.parametrize(("marked", "message"), MISTAKES)
def test_a_mistake_gets_its_place_and_a_way_out(marked, message):
    lines = marked.removeprefix("\ufeff").partition("^")[0].split("\n")
    with pytest.raises(InputError) as error:
        parse_advice(marked.replace("^", ""), TASK, "mine")
    assert str(error.value).startswith(f"mine, line {len(lines)}, column {len(lines[-1]) + 1}: ")
    assert message in str(error.value)


@settings(max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.sampled_from([*"(),.[]-=_1 ", "", " is ", " all ", "Value"]))
def test_any_slip_gives_usable_rules_or_a_message_with_a_place(start, length, inserted):
    try:
        advice, warnings = parse_advice(CLEAN[:start] + inserted + CLEAN[start + length :], TASK, "mine")
    except InputError as error:
        assert str(error).startswith("mine, line ")
    else:
        assert advice.rules or warnings
        assert {name for r in advice.rules for c in r.conditions for name, _ in c.terms} <= advice.ranges().keys()


def chain_of_definitions(length):
    links = "".join(f"f{i}(V) :- V is f{i + 1} + 1.\n" for i in range(length))
    return f"{links}f{length}(V) :- V is timeLeft.\nIF f0 > 1{THEN}"


def doubling_brackets(depth):
    steps = "".join(f"V{i + 1} is [V{i} > 0, V{i} + timeLeft > 1], " for i in range(depth))
    return f"IF V0 is timeLeft, {steps} V{depth} > 0{THEN}"


def sum_over_players(count):
    return f"IF {' + '.join(f'distBetween(a0, Player{i})' for i in range(count))} > 1{THEN}"


@pytest.mark.parametrize(
    ("text", "within", "beyond", "message"),
    [
        (lambda n: "#" * n + "\nALWAYS prefer pass over shoot", 999_000, 1_000_000, "more than 1,000,000 characters"),
        (lambda n: f"IF {'-(1 + 1 * ' * n}timeLeft{')' * n} > 1{THEN}", 30, 5000, "nest more than 30 deep"),
        (lambda n: f"IF {'[2 * ' * n}timeLeft{' - 1 > 0]' * n}{THEN}", 30, 31, "nest more than 30 deep"),
        (chain_of_definitions, 29, 2000, "nest more than 30 deep"),
        (doubling_brackets, 5, 29, "more than 1,000,000 terms"),
        (sum_over_players, 4, 40, "the most is 20,000"),
    ],
)
def test_limits_of_size_and_nesting(text, within, beyond, message):
    assert parse_advice(text(within), TASK).advice.rules
    with pytest.raises(InputError, match=message):
        parse_advice(text(beyond), TASK)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    path = tmp_path / "advice.txt"
    path.write_bytes(f"{CLEAN}# café".encode(encoding))
    with pytest.raises(InputError, match="not UTF-8"):
        load_advice(path, TASK)


def test_a_file_comes_before_an_example_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "appendix").write_text("ALWAYS prefer moveLeft over moveRight")
    assert [rule.preferred for rule in load_advice("appendix", TASK).advice.rules] == ["moveLeft"]
    with pytest.raises(InputError, match=r"apendix: No such file.*examples: appendix, defence"):
        load_advice("apendix", TASK)
