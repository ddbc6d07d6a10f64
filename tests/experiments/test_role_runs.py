"""Runs of any roles, against any opponents."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.experiments import training
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.opponents import draw, load_opponents
from touchline.experiments.run import Run, pack_games, unpack_games
from touchline.experiments.run.policies import fitted_to, load_policy
from touchline.experiments.training import self_play
from touchline.experiments.training.plan import Plan, run_plan
from touchline.learning.learners import choose_settings
from touchline.soccer.tasks import load_task, setup

TASK = "breakaway-3v3"
SMALL = choose_settings(overrides={"batch_games": 5, "waves": 2})


@pytest.fixture(autouse=True, scope="module")
def without_pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "write_report", lambda run: None)
        patch.setattr(training, "can_measure", lambda domain: False)
        patch.setattr(self_play, "_TURN_GAMES", 10)
        yield


def learn(out, games, role=None, opponents=None, task=TASK, settings=SMALL, **others):
    return training.train(load_task(task, role=role, opponents=opponents), games, out, settings=settings, **others)


def play(setup, policy, seeds=range(8), **options):
    with open_arena(setup, ArenaOptions(threads=1, **options)) as arena:
        return arena.play(load_policy(str(policy), setup), seeds)


def lengths(games):
    return [game.cycles for game in games]


def assert_same(one, other):
    """Every role has the same decisions and the same model."""
    for ours, theirs in zip(one.members(), other.members(), strict=True):
        np.testing.assert_equal(pack_games(list(ours.games())), pack_games(list(theirs.games())))
        np.testing.assert_equal(ours.model_arrays(), theirs.model_arrays())


@pytest.fixture(scope="module")
def defence(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("defence"), 20, "defenders+goalie", "basic")


@pytest.fixture(scope="module")
def attack(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("attack"), 10, "attackers+off-ball")


def test_a_run_resumes_against_the_opponents_that_it_had(tmp_path):
    strong = load_task("breakaway-3v2", opponents="strong")
    whole = training.train(strong, 50, tmp_path / "whole")
    training.train(strong, 25, tmp_path / "parts")
    with pytest.raises(InputError, match="its opponents are strong, not basic"):
        training.train(load_task("breakaway-3v2", opponents="basic"), 50, tmp_path / "parts")
    resumed = training.train(load_task("breakaway-3v2"), 50, tmp_path / "parts")
    assert [game.cycles for game in resumed.games()] == [game.cycles for game in whole.games()]
    assert resumed.domain().opponents == ("strong",)


def test_a_run_of_the_first_release_had_the_basic_opponents(tmp_path, monkeypatch):
    monkeypatch.setattr(setup, "DEFAULT_OPPONENTS", "varied")
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    assert training.train(load_task("keepaway-3v2"), 13, folder).manifest.settings.opponents == ["basic"]
    assert Run(folder).domain().opponents == ("basic",)


def test_each_player_of_a_role_has_a_trajectory_and_a_defence_is_paid_against_the_score(defence):
    games = list(defence.games())
    assert {len(game.trajectories) for game in games} == {2}
    assert {tuple(own.actor[0] for own in game.trajectories) for game in games} == {(1, 2)}
    assert any(game.score for game in games)
    assert all(own.reward.sum() == -game.score for game in games for own in game.trajectories)
    assert defence.manifest.lower_is_better
    np.testing.assert_equal(pack_games(unpack_games(pack_games(games))), pack_games(games))


def test_roles_that_learn_together_share_their_games_and_each_has_a_run(defence):
    _, goalie = defence.members()
    assert (goalie.folder, goalie.role) == (defence.folder / "roles/goalie", "goalie")
    assert goalie.scores() == defence.scores()
    assert goalie.model().actions == goalie.domain().task.actions != defence.model().actions
    with pytest.raises(InputError, match="holds one role of another run"):
        training.train(load_task(TASK), 25, goalie.folder)


@pytest.mark.parametrize("learner", ["fitted", "sarsa", "kbkr"])
def test_any_learner_learns_from_every_player_and_counts_games(learner):
    config = Plan(task=TASK, role="defenders", learner=learner).config()
    games = play(config.domain, "random", range(25))
    whole, first = (config.assemble([]) for _ in range(2))
    whole.see(games)
    first.see([game.trajectories[0] for game in games])
    assert whole.learner.games == first.learner.games == 25
    states = games[0].features
    assert not np.allclose(whole.learner.model.q_values(states), first.learner.model.q_values(states))


def test_roles_resume_exactly_even_if_only_one_had_stored_its_last_batch(defence, tmp_path):
    learn(tmp_path, 7, "defenders+goalie", "basic")
    shutil.copytree(defence.folder / "roles", tmp_path / "roles", dirs_exist_ok=True)
    assert_same(training.train(load_task(TASK), 20, tmp_path), defence)
    with pytest.raises(InputError, match=r"its role is defenders\+goalie, not goalie"):
        learn(tmp_path, 25, "goalie")


def test_an_online_learner_resumes_exactly_with_several_players(tmp_path):
    sarsa = choose_settings("sarsa", overrides={"batch_games": 2})
    whole = learn(tmp_path / "whole", 4, "defenders", settings=sarsa)
    learn(tmp_path / "parts", 3, "defenders", settings=sarsa)
    assert_same(learn(tmp_path / "parts", 4, settings=sarsa), whole)


def test_a_study_job_plays_the_games_that_train_does(defence):
    plan = Plan(task=TASK, role="defenders+goalie", opponents=["basic"], games=20, settings=SMALL.model_dump())
    result = run_plan(plan)
    assert result.scores.tolist() == defence.scores()
    assert result.player_cycles == 6 * defence.summary().cycles


def test_advice_goes_to_the_roles_that_it_speaks_of(tmp_path):
    (advice := tmp_path / "out.advice").write_text("ALWAYS prefer comeOut over all actions")
    notices = []
    run = learn(tmp_path / "run", 5, "defenders+goalie", advice=advice, notify=notices.append)
    _, goalie = run.members()
    assert (len(run.manifest.rules), len(goalie.manifest.rules)) == (0, 1)
    assert "the advice is not for the defenders" in notices[0]
    assert {goalie.manifest.actions[action] for game in goalie.games() for action in game.action} == {"comeOut"}
    assert training.train(load_task(TASK), 10, run.folder).members()[1].manifest.rules == goalie.manifest.rules
    advice.write_text("ALWAYS prefer fly over all actions")
    with pytest.raises(InputError, match=r"(?s)For the defenders.*fly.*For the goalie.*fly"):
        learn(tmp_path / "other", 5, "defenders+goalie", advice=advice)


def test_each_role_transfers_from_its_own_kind_between_sizes_and_tasks(defence, tmp_path):
    larger = learn(tmp_path / "larger", 5, "goalie+defenders", task="breakaway-4v4", sources=[defence.folder])
    names = [[source.name.split()[-1] for source in own.manifest.sources] for own in larger.members()]
    assert names == [["(defenders)", "(goalie)"], ["(defenders)"]]
    assert (
        sum(cost.games for cost in {k: v for s in larger.manifest.sources for k, v in s.lineage.items()}.values()) == 20
    )
    takers = learn(tmp_path / "takers", 5, "takers", task="keepaway-3v2", sources=[defence.folder], transfer="tvitm")
    states = next(takers.games()).features
    assert takers.model("first.npz").q_values(states).std() > 0


def test_a_trained_side_plays_the_same_games_as_the_policy_and_as_the_opponents(defence, attack):
    as_opponents = play(fitted_to(str(attack.folder), load_task(TASK, opponents=defence.folder)), attack.folder)
    as_policy = play(fitted_to(str(defence.folder), load_task(TASK, opponents=attack.folder)), defence.folder)
    assert lengths(as_opponents) == lengths(as_policy)
    assert list(as_opponents[0].by_role) == ["attackers", "off-ball"]
    assert lengths(as_policy) != lengths(play(load_task(TASK, role="defenders+goalie"), defence.folder))


def test_each_game_draws_one_of_the_opponents_on_any_server(defence):
    mixed = load_task(TASK, opponents=["strong", defence.folder])
    alone = [lengths(play(load_task(TASK, opponents=name), "hand-coded")) for name in mixed.opponents]
    opponents = load_opponents(mixed)
    drawn = [bool(draw(opponents, seed).policies) for seed in range(8)]
    assert any(drawn) and not all(drawn) and alone[0] != alone[1]
    expected = [alone[which][seed] for seed, which in enumerate(drawn)]
    assert lengths(play(mixed, "hand-coded")) == expected
    assert lengths(play(mixed, "hand-coded", range(4), server="udp")) == expected[:4]


def test_a_defence_keeps_its_own_style_beside_other_opponents(attack, tmp_path):
    run = learn(tmp_path, 5, "defenders", attack.folder)
    styles = [one.styles for one in load_opponents(load_task(TASK, opponents=["strong", run.folder]))]
    assert styles == [("strong",), ("varied",)]


def test_a_run_resumes_against_its_copy_of_opponents_that_have_changed_or_gone(defence, tmp_path):
    rival = shutil.copytree(defence.folder, tmp_path / "rival")
    whole = learn(tmp_path / "whole", 15, opponents=rival)
    learn(tmp_path / "parts", 5, opponents=rival)
    training.train(load_task(TASK), 40, rival)
    learn(tmp_path / "parts", 10, opponents=rival)
    moved = rival.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="its opponents are opponents/"):
        learn(tmp_path / "parts", 15, opponents=moved)
    assert_same(learn((tmp_path / "parts").rename(tmp_path / "last"), 15), whole)


def test_a_run_is_refused_on_a_side_that_it_has_not_learned(defence, attack, tmp_path):
    with pytest.raises(InputError, match="has trained the attackers and off-ball, so it cannot oppose the attackers"):
        learn(tmp_path / "run", 5, opponents=attack.folder)
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match="has trained the defenders and goalie, not the attackers"):
        play(load_task(TASK), defence.folder)
    with pytest.raises(InputError, match=r"no opponents called 'nowhere'.*Or give random, hand-coded.*a run's folder"):
        load_task(TASK, role="goalie", opponents="nowhere")


def test_in_self_play_each_side_meets_the_others_past_and_a_short_turn_goes_on_exactly(tmp_path):
    whole = learn(tmp_path / "whole", 30, task="keepaway-3v2", self_play=True)
    keepers, takers = whole.members()
    assert (keepers.role, takers.role, len(takers.scores())) == ("keepers", "takers", 30)
    assert [path.name for path in sorted(whole.folder.glob("past/*"))] == ["000010", "000020", "000030"]
    assert [Path(name).name for name in self_play.facing_past(takers, 2).opponents[1:]] == ["000010", *["000020"] * 3]
    for own in (keepers, takers):
        alone = learn(tmp_path / own.role, 20, own.role, task="keepaway-3v2").scores()
        assert own.scores()[:10] == alone[:10] and own.scores()[10:20] != alone[10:]
    learn(tmp_path / "parts", 13, "takers", task="keepaway-3v2", self_play=True)
    assert_same(training.train(load_task("keepaway-3v2"), 30, tmp_path / "parts"), whole)
    with pytest.raises(InputError, match="it is not one of self-play"):
        learn(tmp_path / "keepers", 30, task="keepaway-3v2", self_play=True)


def test_one_file_advises_each_role_in_its_own_section(tmp_path):
    text = "FOR defenders\nALWAYS prefer goToBall over all actions\nFOR goalie\nALWAYS prefer stay over all actions"
    notices = []
    run = learn(tmp_path / "run", 5, "off-ball+defenders+goalie", advice=text, notify=notices.append)
    chosen = [{own.manifest.actions[action] for game in own.games() for action in game.action} for own in run.members()]
    assert len(chosen[0]) > 1 and chosen[1:] == [{"goToBall"}, {"stay"}] and not notices
    with pytest.raises(InputError, match="line 4, column 15: breakaway-3v3 has no action 'stray'"):
        learn(tmp_path / "other", 5, "defenders+goalie", advice=text.replace("stay", "stray"))


def test_keepers_who_lose_their_markers_last_longer():
    setup = load_task("keepaway-5v4", role="off-ball")
    usual, restless = (
        np.mean(lengths(play(setup, f"ALWAYS prefer {action} over all actions", range(150))))
        for action in ("getOpen", "loseMarker")
    )
    assert usual == np.mean(lengths(play(load_task("keepaway-5v4"), "hand-coded", range(150))))
    assert restless > 1.1 * usual
