from dataclasses import replace

import numpy as np
import pytest

from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.live.recording import Recording
from touchline.learning.advice import parse_advice
from touchline.learning.functions.linear import Model
from touchline.protocol.logs import read_log
from touchline.replay.decisions import decisions_path, read_decisions
from touchline.soccer.tasks import load_task

SETUP = load_task("breakaway-3v2")
ADVICE = parse_advice(
    "IF distBetween(a0, goalCenter) < 20 THEN prefer shoot(goalLeft) over moveAway", SETUP.task
).advice


def record(folder, policy, seeds, **options):
    with open_arena(SETUP, ArenaOptions(record=folder, **options), print, ADVICE) as arena:
        games = arena.play(policy, seeds)
    return games, [(read_log(path), read_decisions(decisions_path(path))) for path in folder.glob("*.rcg")]


@pytest.mark.parametrize("server", ["embedded", pytest.param("native", marks=pytest.mark.needs("rcssserver"))])
def test_with_the_true_state_a_player_believes_what_the_log_shows(tmp_path, server):
    games, [(log, noted)] = record(tmp_path, "hand-coded", range(4), vision="full", server=server)

    for name in ("actor", "action", "features", "outcome"):
        assert np.array_equal(getattr(noted, name), np.concatenate([getattr(game, name) for game in games]))
    cycles = [start + game.cycle for start, game in zip(noted.game_start, games, strict=True)]
    assert np.array_equal(noted.cycle, np.concatenate(cycles))
    assert noted.object_names.tolist() == ["ball", "a0", "a1", "a2", "d0", "goalie"]
    frames, believed = noted.frames(log), noted.believed @ [1, 1j]
    assert np.array_equal(log.time[frames], noted.cycle)
    true = log.players["pos"][frames]
    assert believed[:, 0] == pytest.approx(log.ball_pos[frames], abs=1e-3)
    assert believed[:, 1] == pytest.approx(true[np.arange(len(true)), noted.actor - 1], abs=1e-3)
    assert believed[:, 4:] == pytest.approx(true[:, 11:13], abs=1e-3)
    assert not noted.age.any()
    assert np.isnan(noted.q_values).all() and not noted.rule_obeyed.any()


def test_each_of_two_servers_keeps_its_own_decisions_with_their_q_values_and_advice(tmp_path):
    blank = Model.untrained(ADVICE)
    model = replace(blank, weights=np.random.default_rng(0).normal(size=blank.weights.shape))
    _, recordings = record(tmp_path, model.policy(), range(12), server="udp", servers=2)

    assert sorted(seed for _, noted in recordings for seed in noted.game_seed) == list(range(12))
    for log, noted in recordings:
        assert (noted.frames(log) >= 0).all()
        assert np.array_equal(noted.q_values, model.q_values(noted.features))
        assert np.array_equal(noted.q_values.argmax(axis=1), noted.action)
        feature = dict(zip(noted.feature_names, noted.features.T, strict=True))
        q = dict(zip(noted.action_names, noted.q_values.T, strict=True))
        near = feature["distBetween(a0, goalCenter)"] < 20
        assert np.array_equal(noted.rule_held[:, 0], near)
        assert np.array_equal(noted.rule_obeyed[:, 0], near & (q["shoot(goalLeft)"] > q["moveAway"]))
        # The beliefs are those that the features were measured on, and they are not the truth.
        believed = noted.believed @ [1, 1j]
        assert abs(believed[:, 2] - believed[:, 1]) == pytest.approx(feature["distBetween(a0, a1)"])
        assert abs(believed[:, 5] - log.players["pos"][noted.frames(log), 12]).mean() > 0.05


def test_decisions_are_kept_even_if_their_log_is_lost(tmp_path):
    notices = []
    arena, recording = EmbeddedMatches(SETUP, "noisy"), Recording(SETUP, {}, tmp_path, notices.append)
    arena.begin({arena.setup.role: "hand-coded"}, 7)
    while arena.driver.tables["is_busy"][0]:
        recording.note(arena, arena.step())
    (tmp_path / "empty.rcg").touch()
    (tmp_path / "strangers.rcg").write_text("".join(f"(show {cycle} ((b) 1 2 0 0))\n" for cycle in range(200)))
    recording.save()

    [path] = tmp_path.glob("*.npz")
    assert path.name.startswith("decisions-") and str(path) in notices[0]
    assert read_decisions(path).game_seed.tolist() == [7]
