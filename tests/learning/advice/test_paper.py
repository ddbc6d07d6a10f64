"""Everything that the paper prints in §6.2, §6.3, A.3 and A.4, as it is printed."""

import pytest

from touchline.learning.advice import examples, load_advice
from touchline.learning.rules import BooleanFeature, Condition, LinearFeature
from touchline.soccer.tasks import load_task

SHOTS = "shoot(goalLeft), shoot(goalRight), shoot(goalCenter)"
SKILL = "pass(Teammate) :- distBetween(a0, Teammate) > 15.\n"
A_3 = """
IF\tdistBetween(a0, GoalRight) < {0}
AND\tangleDefinedBy(GoalRight, a0, goalie) > {1}
THEN\tprefer shoot(GoalRight) over all actions

IF\tdistBetween(a0, GoalLeft) < {0}
AND\tangleDefinedBy(GoalLeft, a0, goalie) > {1}
THEN\tprefer shoot(GoalLeft) over all actions

IF\tdistBetween(a0, goalCenter) > {0}
THEN\tprefer moveAhead over moveAway and shoot

Add to pass(Teammate): diffGoalDistance(Teammate, Value), Value ≥ 1
"""


def test_a_free_variable_becomes_a_sum_of_new_tiles(ground):
    advice, _ = ground("IF 10 < distBetween(a0, Attacker) < 20 THEN prefer moveAhead over moveAway")
    first, second = advice.features
    for tile, name in ((first, "distBetween(a0, a1)"), (second, "distBetween(a0, a2)")):
        assert tile.conditions == (Condition(((name, -1),), -10, True), Condition(((name, 1),), 20, True))
    assert [rule.conditions for rule in advice.rules] == [(Condition(((first.name, -1), (second.name, -1)), -1),)]


@pytest.mark.parametrize("subscript", ["[10,20]", "_[10, 20]"])
def test_tiles_can_be_written_out(rules, subscript):
    tiles = f"distBetween(a0, a1){subscript} + distBetween(a0, a2){subscript} ≥ 1"
    assert rules(f"IF {tiles} THEN prefer moveAhead over moveAway") == rules(
        "IF 10 <= distBetween(a0, Attacker) <= 20 THEN prefer moveAhead over moveAway"
    )


def shared_conditions(player):
    return (
        Condition(((f"distBetween(a0, {player})", -1),), -15, True),
        Condition(((f"angleDefinedBy({player}, a0, minAngleDefender({player}))", -1),), -25, True),
    )


@pytest.mark.parametrize(("task", "players"), [("breakaway-3v2", "12"), ("breakaway-4v3", "123")])
def test_a_shared_variable_becomes_a_boolean_feature_for_each_object(ground, task, players):
    advice, _ = ground(
        """IF distBetween(a0, Attacker) > 15,
              angleDefinedBy(Attacker, a0, ClosestDefender) > 25
           THEN prefer moveAhead over moveAway""",
        task,
    )
    assert [feature.conditions for feature in advice.features] == [shared_conditions(f"a{i}") for i in players]
    assert advice.rules[0].conditions == (Condition(tuple((f.name, -1) for f in advice.features), -1),)


@pytest.mark.parametrize(
    "use", ["newFeature(a1, d0) + newFeature(a2, d0) ≥ 1", "newFeature(Attacker, ClosestDefender)"]
)
def test_the_new_boolean_predicate_can_be_written_out(ground, use):
    advice, _ = ground(f"""
        newFeature(Attacker, ClosestDefender) :-
            Dist is distBetween(a0, Attacker),
            Ang is angleDefinedBy(Attacker, a0, ClosestDefender),
            Dist > 15, Ang > 25.
        IF {use} THEN prefer moveAhead over moveAway""")
    assert advice.features == (
        BooleanFeature("newFeature(a1, d0)", shared_conditions("a1")),
        BooleanFeature("newFeature(a2, d0)", shared_conditions("a2")),
    )
    assert advice.rules[0].conditions == (Condition((("newFeature(a1, d0)", -1), ("newFeature(a2, d0)", -1)), -1),)


def test_a_linear_condition_is_added_to_each_pass(rules):
    assert rules(SKILL + "Add to pass(Teammate): distBetween(a0, goal) − distBetween(Teammate, goal) ≥ 1") == [
        f"IF distBetween(a0, {a}) > 15 AND distBetween(a0, goalCenter) - distBetween({a}, goalCenter) >= 1 "
        f"THEN prefer pass({a}) over all actions"
        for a in ("a1", "a2")
    ]


@pytest.mark.parametrize(
    "definition",
    [
        "",
        """diffGoalDistance(Teammate, Value) :-
               DistTeammate is distBetween(Teammate, goal),
               DistA0 is distBetween(a0, goal),
               Value is DistA0 - DistTeammate.
        """,
    ],
)
def test_diff_goal_distance_is_a_new_feature_whether_written_out_or_built_in(ground, definition):
    advice, warnings = ground(
        definition + SKILL + "Add to pass(Teammate): diffGoalDistance(Teammate, Value),\nValue ≥ 1"
    )
    assert warnings == []
    for feature, rule, a in zip(advice.features, advice.rules, ("a1", "a2"), strict=True):
        terms = (("distBetween(a0, goalCenter)", 1), (f"distBetween({a}, goalCenter)", -1))
        assert feature == LinearFeature(f"diffGoalDistance({a})", terms)
        assert (rule.preferred, rule.conditions[1]) == (f"pass({a})", Condition(((feature.name, -1),), -1))


def test_the_rules_for_new_skills(rules):
    assert rules("""
        IF    distBetween(a0, GoalPart) < 10
        AND  angleDefinedBy(GoalPart, a0, goalie) > 40
        THEN prefer shoot(GoalPart) over all actions

        IF    distBetween(a0, goalCenter) > 10
        THEN prefer moveAhead over moveAway and the shoot actions""") == [
        *(
            f"IF distBetween(a0, {part}) < 10 AND angleDefinedBy({part}, a0, goalie) > 40 "
            f"THEN prefer shoot({part}) over all actions"
            for part in ("goalLeft", "goalRight", "goalCenter")
        ),
        f"IF distBetween(a0, goalCenter) > 10 THEN prefer moveAhead over moveAway, {SHOTS}",
    ]


@pytest.mark.parametrize(
    ("name", "reach", "angle"), [("appendix", 10, 40), ("variant-1", 15, 35), ("variant-2", 5, 45)]
)
def test_the_examples_are_the_advice_of_the_appendix(ground, name, reach, angle):
    advice, warnings = ground(A_3.format(reach, angle))
    assert [(rule.preferred, len(rule.over)) for rule in advice.rules] == [
        ("shoot(goalRight)", 8),
        ("shoot(goalLeft)", 8),
        ("moveAhead", 4),
    ]
    assert advice.rules[1].conditions == (
        Condition((("distBetween(a0, goalLeft)", 1),), reach, True),
        Condition((("angleDefinedBy(goalLeft, a0, goalie)", -1),), -angle, True),
    )
    assert advice.features == ()
    assert len(warnings) == 1 and warnings[0].startswith("mine, line 13, column 1: this 'Add to' is skipped")
    assert load_advice(name, advice.task).advice == advice


@pytest.mark.parametrize("task", ["breakaway-2v1", "breakaway-3v2", "breakaway-11v11"])
def test_every_example_suits_breakaway_of_any_size(task):
    counts = {name: len(load_advice(name, load_task(task).task).advice.rules) for name in examples()}
    assert counts == {"appendix": 3, "shoot": 2, "variant-1": 3, "variant-2": 3, "harmful": 2, "defence": 0}


def test_the_shoot_skill_has_no_rule_for_the_centre_which_has_no_opposite(rules):
    skill = """shoot(GoalPart) :-
      distBetween(a0, goalCenter) ≥ 6,
      angleDefinedBy(GoalPart, a0, goalie) ≥ 52,
      distBetween(a0, oppositePart(GoalPart)) ≥ 6,
      angleDefinedBy(oppositePart(GoalPart), a0, goalie) ≤ 33,
      angleDefinedBy(goalCenter, a0, goalie) ≥ 28."""
    assert rules(skill, "breakaway-2v1") == [
        f"IF distBetween(a0, goalCenter) >= 6 AND angleDefinedBy({part}, a0, goalie) >= 52 "
        f"AND distBetween(a0, {opposite}) >= 6 AND angleDefinedBy({opposite}, a0, goalie) <= 33 "
        f"AND angleDefinedBy(goalCenter, a0, goalie) >= 28 THEN prefer shoot({part}) over all actions"
        for part, opposite in (("goalLeft", "goalRight"), ("goalRight", "goalLeft"))
    ]


def test_the_pass_skill_of_movedownfield(rules):
    skill = """pass(Teammate) :-
      distBetween(a0, Teammate) ≥ 15,
      distBetween(a0, Teammate) ≤ 27,
      angleDefinedBy(Teammate, a0, minAngleDefender(Teammate)) ≥ 24,
      distToRightEdge(Teammate) ≤ 10,
      distBetween(a0, Opponent) ≥ 4."""
    assert rules(skill, "movedownfield-3v2") == [
        f"IF 15 <= distBetween(a0, {a}) <= 27 AND angleDefinedBy({a}, a0, minAngleDefender({a})) >= 24 "
        f"AND distToRightEdge({a}) <= 10 AND [distBetween(a0, d0) >= 4] + [distBetween(a0, d1) >= 4] >= 1 "
        f"THEN prefer pass({a}) over all actions"
        for a in ("a1", "a2")
    ]


def test_the_pass_skill_of_keepaway(rules):
    skill = """pass(Teammate) :-
      distBetween(Teammate, fieldCenter) ≥ 6,
      distBetween(Teammate, minDistTaker(Teammate)) ≥ 8,
      angleDefinedBy(Teammate, a0, minAngleTaker(Teammate)) ≥ 41,
      angleDefinedBy(OtherTeammate, a0, minAngleTaker(OtherTeammate)) ≤ 23."""
    assert rules(skill, "keepaway-3v2") == [
        f"IF distBetween({k}, fieldCenter) >= 6 AND distBetween({k}, minDistTaker({k})) >= 8 "
        f"AND angleDefinedBy({k}, k0, minAngleTaker({k})) >= 41 "
        f"AND angleDefinedBy({other}, k0, minAngleTaker({other})) <= 23 THEN prefer pass({k}) over all actions"
        for k, other in (("k1", "k2"), ("k2", "k1"))
    ]
