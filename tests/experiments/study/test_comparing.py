import numpy as np
import pytest

from touchline.experiments.report.numbers import show
from touchline.experiments.study.comparing import compare
from touchline.experiments.study.figures import source_quality
from touchline.experiments.study.results import Arm, Results, Scenario, Trial
from touchline.experiments.study.writing import report_results

NOISE = np.linspace(-0.01, 0.01, 10)


def arm(name, rise, offsets=NOISE, *, sourced=True, seconds=1.0, control_of=None):
    """Runs of 1,000 games that score 1 up to game `rise` and 3 after it. Source i has area i and cost 500 games."""
    curve = np.where(np.arange(1000) < rise, 1.0, 3.0)
    trials = [
        Trial(f"{name}{i}", i, curve + offset, seconds, (), *([(f"s{i % 5}",), 500, i % 5] if sourced else []))
        for i, offset in enumerate(offsets)
    ]
    return Arm(name, None if name == "baseline" else "baseline", control_of, {}, [], len(trials), trials)


def scenario(name, *arms, league=True):
    arms = arm("baseline", 510, sourced=False), *arms
    return Scenario(name, name, "task", "score", league, {arm.name: arm for arm in arms})


def test_the_measures_of_a_method_that_starts_at_the_top():
    (row,) = compare(Results("", [scenario("a", arm("ready", 0))])).comparisons
    assert (row.area, row.baseline_area, row.area_diff) == pytest.approx((3000, 1980, 1020))
    assert (row.jumpstart, row.final_level, row.transfer_ratio, row.threshold) == pytest.approx(
        (2, 3, 3000 / 1980, 2.8)
    )
    # The baseline's window of 250 games must hold 225 after the rise: game 735, and the next point is at 750.
    assert (row.games_to_threshold, row.games_to_threshold_with_source, row.baseline_games_to_threshold) == (
        25,
        525,
        750,
    )
    assert row.ci_low < row.paper_ci_low < 1020 < row.paper_ci_high < row.ci_high


def test_one_lucky_source_convinces_the_papers_test_but_earns_no_verdict():
    lucky = np.tile([0.5, 0, 0, 0, 0], 20) + np.repeat(NOISE, 10)
    baseline = arm("baseline", 510, np.repeat(NOISE, 10), sourced=False)
    (row,) = compare(Results("", [scenario("a", baseline, arm("lucky", 510, lucky))])).comparisons
    assert row.paper_p_value < 0.001
    assert row.p_value == row.source_p_value > 0.3
    assert row.ci_low == row.source_ci_low < 0
    assert row.verdict == 0


def goals(name, *totals, sources=()):
    """Runs of 100 games, with so many goals each."""
    trials = [Trial(f"{name}{i}", i, 1.0 * (np.arange(100) < total), 1, (), sources) for i, total in enumerate(totals)]
    return Arm(name, None if name == "baseline" else "baseline", None, {}, [], len(trials), trials)


def test_two_goals_against_none_earn_no_mark():
    findings = compare(Results("", [scenario("a", goals("baseline", 0, 0), goals("m", 1, 1))]))
    assert findings.comparisons[0].p_holm > 0.1
    assert findings.league[0].better == 0


@pytest.mark.parametrize(
    ("baseline", "cell"), [((0, 1, 0), "+40.7"), ((1, 1, 1), "+40.0"), ((1,), "+40.0"), ((19, 20, 21), "+105%")]
)
def test_a_gain_is_a_percentage_only_of_a_baseline_that_is_clear_of_zero(tmp_path, baseline, cell):
    results = Results("", [scenario("a", goals("baseline", *baseline), goals("m", 40, 41, 42))])
    (row,) = report_results(results, tmp_path).comparisons
    league = (tmp_path / "report.html").read_text(encoding="utf-8").split('<table class="league cards">')[1]
    assert f"<b>{cell}</b>" in league.split("</table>")[0]
    assert np.isfinite(row.transfer_ratio) == ("%" in cell)


def test_an_interquartile_mean_is_of_all_a_methods_scenarios_or_of_none():
    clear = scenario("a", goals("baseline", 19, 20, 21), goals("m", 40, 41, 42))
    near_zero = scenario("b", goals("baseline", 1, 2, 3), goals("m", 0, 0, 1))
    assert np.isnan(compare(Results("", [clear, near_zero])).league[0].gain)


def test_runs_from_a_single_source_get_no_interval_and_the_reader_is_told():
    findings = compare(Results("", [scenario("a", goals("baseline", 1, 2, 3), goals("m", 7, 8, 9, sources=("s",)))]))
    assert np.isnan(findings.comparisons[0].ci_low)
    assert findings.comparisons[0].paper_ci_low > 0
    assert "a/m against baseline: all of an arm's runs go back to one source run" in findings.results.remarks[0]


def test_the_league_ranks_methods_and_leaves_out_controls_and_home_experiments():
    arms = arm("slow", 800), arm("same", 510), arm("fast", 100, seconds=3), arm("sham", 510, control_of="fast")
    home = scenario("home", arm("other", 0), league=False)
    findings = compare(Results("", [scenario("a", *arms), scenario("b", *arms), home]))
    assert [(row.method, row.better, row.worse, row.cost) for row in findings.league] == [
        ("fast", 2, 0, 3),
        ("same", 0, 0, 1),
        ("slow", 0, 2, 1),
    ]
    assert findings.league[0].gain == pytest.approx(820 / 1980)
    assert [(row.method, row.baseline, round(row.area_diff)) for row in findings.controls] == [
        ("fast", "sham", 820)
    ] * 2
    assert all(row.corrected_low < row.ci_low for row in findings.comparisons)


def test_source_quality_is_scaled_within_each_scenario():
    rising = np.arange(10) % 5
    results = Results("", [scenario("a", arm("m", 0, rising)), scenario("b", arm("m", 900, rising / 100))])
    (quality,) = source_quality(results)
    assert quality.correlation == pytest.approx(1)
    assert quality.points["b"][:, 1] == pytest.approx([0, 0.25, 0.5, 0.75, 1])


def test_a_scenario_with_many_arms_gets_a_panel_for_each(tmp_path):
    arms = [arm(f"method-{i}", 100 * i, [0], sourced=False) for i in range(8)]
    report_results(Results("", [scenario("a", *arms, arm("sham", 0, [0], control_of="method-0"))]), tmp_path)
    svg = (tmp_path / "figures/curves-a.svg").read_text(encoding="utf-8")
    assert svg.count('id="axes_') == 8
    assert ">sham (1 run)<" in svg


def test_figures_are_rounded_for_reading():
    cases = [(1234.5, "+"), (-0.04567, ""), (2, ""), (-0.001, "+.0%"), (0, "+"), (100, ""), (float("nan"), "")]
    assert [show(*case) for case in cases] == ["+1,234", "−0.0457", "2.00", "0%", "0", "100", "–"]
