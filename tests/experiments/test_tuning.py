"""`tuned`, and the search behind it."""

import json
import sys

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.experiments.arenas import tuning
from touchline.experiments.arenas.embedded import EmbeddedArena, tuned_rule, tuning_of
from touchline.experiments.training import train
from touchline.soccer.tasks import load_task
from touchline.soccer.tasks.keepaway import KeepAway

RULE = KeepAway.policies["hand-coded"]


class Timid(KeepAway):
    """Its hand-coded keepers pass only when it is too late."""

    time_limit = 100
    policies = {"hand-coded": RULE._replace(thresholds=(0.5, 90.0, 4.0, 0.0))}  # noqa: RUF012


@pytest.fixture
def searches(monkeypatch, tmp_path):
    """The tasks that have been searched, briefly and with an empty cache."""
    found, search = [], tuning.Tuning.search
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    monkeypatch.setattr(tuning, "CYCLES", 1)
    monkeypatch.setattr(tuning, "_GENERATIONS", 2)
    monkeypatch.setattr(tuning, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(tuning.Tuning, "search", lambda self, cycles: found.append(self.setup) or search(self, cycles))
    return found


def mean(setup, policy):
    return np.mean([game.score for game in EmbeddedArena(setup).play(policy, range(1000, 1100))])


def test_the_search_mends_the_thresholds_of_a_users_task(searches):
    setup = load_task("mine:Timid")
    assert mean(setup, "tuned") > 1.3 * mean(setup, "hand-coded")


def test_a_result_is_kept_until_the_task_or_the_opponents_change(searches, monkeypatch, tmp_path):
    first = tuned_rule(load_task("mine:Timid"))
    assert tuned_rule(load_task("mine:Timid")) == first and len(searches) == 1
    next(tmp_path.iterdir()).write_text("[1.0,")
    assert tuned_rule(load_task("mine:Timid")) == first and len(searches) == 2
    tuned_rule(load_task("mine:Timid", opponents="basic"))
    tuned_rule(load_task("mine:Timid", physics={"ball_decay": 0.93}))
    # A change that the fingerprint's few games do not show.
    monkeypatch.setattr(Timid, "earned", staticmethod(lambda play: float(min(play.clock, 5000))))
    tuned_rule(load_task("mine:Timid"))
    assert len(searches) == 5 and tuning_of(searches[-1]).fingerprint == tuning_of(searches[0]).fingerprint


def test_a_short_run_has_the_level_only_if_that_needs_no_search(searches, monkeypatch, tmp_path):
    assert "tuned" not in train(load_task("mine:Timid"), 2, tmp_path / "run", policy="random").levels()
    assert "tuned" in train(load_task("breakaway-3v2"), 2, tmp_path / "usual", policy="random").levels()
    assert not searches
    monkeypatch.setattr("touchline.experiments.training.levels._GAMES_WORTH_A_SEARCH", 4)
    assert "tuned" in train(load_task("mine:Timid"), 4, tmp_path / "run", policy="random").levels()
    assert "tuned" in (tmp_path / "run/report.html").read_text()


def test_the_shipped_thresholds_are_for_todays_games():
    """After a change to the players or a task, run `python benchmarks/opponents.py ship`."""
    shipped = json.loads(tuning.SHIPPED.read_text())
    found = [tuning_of(load_task(one["task"], opponents=one["opponents"])).fingerprint for one in shipped.values()]
    assert found == list(shipped) != []


def test_only_a_rule_with_thresholds_for_the_player_with_the_ball_is_tuned():
    setup = load_task("breakaway-3v2")
    assert [role for role in setup.deciding_roles if "tuned" in setup.policies_of(role)] == ["attackers"]


def test_a_range_for_each_threshold_is_asked_for(searches, monkeypatch):
    monkeypatch.setattr(Timid, "policies", {"hand-coded": RULE._replace(ranges=[(0, 1)])})
    with pytest.raises(InputError, match="one range"):
        mean(load_task("mine:Timid"), "tuned")
