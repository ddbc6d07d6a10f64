import json

import numpy as np

from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.soccer.tasks import load_task


def test_rules_fire_as_often_as_their_conditions_hold_in_the_sample_games(touchline):
    done = touchline("advice", "appendix", "--task", "breakaway-3v2", "--games", 70, "--seed", 3, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)

    setup = load_task("breakaway-3v2")
    with open_arena(setup, ArenaOptions(), print) as arena:
        games = arena.play("hand-coded", game_seeds(Purpose.TESTING, 3, 70))
    column = [feature.name for feature in setup.task.features].index("distBetween(a0, goalCenter)")
    far = [game.features[:, column] > 10 for game in games]
    assert (result["games"], result["decisions"]) == (70, sum(map(len, far)))
    rule = result["rules"][2]
    assert rule["conditions"] == ["distBetween(a0, goalCenter) > 10"]
    assert (rule["fired_decisions"], rule["fired_games"]) == (sum(map(np.sum, far)), sum(map(np.any, far)))
    assert rule["fired_decisions"] > 0
    assert len(result["warnings"]) == 1 and f"Warning: {result['warnings'][0]}" in done.stderr


def test_the_listing_marks_a_rule_that_never_fires(touchline, tmp_path):
    # Teammates are numbered by distance, which the check for impossible rules does not know.
    (tmp_path / "mine.advice").write_text(
        "ALWAYS prefer moveAhead over moveAway\n"
        "IF distBetween(a0, a1) > distBetween(a0, a2), diffGoalDistance(a1) > 0 THEN Q(pass(a1)) >= 0.5"
    )
    done = touchline("advice", "mine.advice", "--task", "breakaway-3v2", "--games", 5)
    _, always, never, feature = done.stdout.strip().split("\n\n")
    assert always.endswith("(100.0%) and 5 of 5 games\nALWAYS prefer moveAhead over moveAway")
    assert never.startswith("# rule 2 never fires in this sample\nIF   distBetween(a0, a1) - distBetween(a0, a2) > 0")
    assert feature == "# diffGoalDistance(a1) = distBetween(a0, goalCenter) - distBetween(a1, goalCenter)"


def test_a_mistake_is_one_line_and_status_two(touchline, tmp_path):
    (tmp_path / "mine.advice").write_text("IF    distBetween(a0, goalCentre) > 10 THEN prefer moveAhead over shoot")
    done = touchline("advice", "mine.advice", "--task", "breakaway-3v2")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == (
        "Error: mine.advice, line 1, column 23: breakaway-3v2 has no object or type 'goalCentre'. "
        "Did you mean 'goalCenter'?\n"
    )
