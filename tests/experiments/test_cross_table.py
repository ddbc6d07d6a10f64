"""Who beats whom."""

import json
import shutil

import numpy as np
import pytest

from touchline.experiments import training
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.report import cross_table
from touchline.experiments.report.cross_table import CrossTable, cross_tables, render
from touchline.experiments.run import Run
from touchline.experiments.run.policies import fitted_to, load_policy
from touchline.experiments.training import self_play
from touchline.learning.learners import choose_settings
from touchline.scripts.report import report
from touchline.soccer.tasks import load_task

TASK = "keepaway-3v2"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("runs"), choose_settings(overrides={"batch_games": 5, "waves": 2})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "write_report", lambda run: None)
        patch.setattr(training, "measure_final_policy", lambda *_: None)
        patch.setattr(training, "LEVEL_GAMES", 2)
        patch.setattr(self_play, "_TURN_GAMES", 5)
        patch.setattr(cross_table, "_MOST_GAMES", 20)
        for name, given in {
            "<takers>": {"role": "takers", "opponents": "basic"},
            "keepers": {"opponents": folder / "<takers>"},
            "plain": {},
            "both": {},
        }.items():
            training.train(load_task(TASK, **given), 10, folder / name, settings=settings, self_play=name == "both")
        yield {path.name: Run(path) for path in folder.iterdir()}


def test_a_cell_is_what_play_gives_for_that_pair(runs):
    (table,) = cross_tables([runs["<takers>"], runs["keepers"]])
    assert (table.rows, table.columns) == (["hand-coded", "keepers"], ["basic", "varied", "<takers>"])
    for row, policy in enumerate(["hand-coded", str(runs["keepers"].folder)]):
        for column, opponents in enumerate(["basic", "varied", runs["<takers>"].folder]):
            setup = fitted_to(policy, load_task(TASK, opponents=opponents))
            with open_arena(setup, ArenaOptions(threads=1)) as arena:
                games = arena.play(load_policy(policy, setup), game_seeds(Purpose.TESTING, 0, table.games))
            assert table.scores[row, column].tolist() == [game.score for game in games]
    assert "&lt;takers&gt;" in render([table]) and "<takers>" not in render([table])


def test_a_lone_run_meets_its_copy_of_its_opponents_or_its_own_past(runs):
    assert cross_tables([runs["keepers"]])[0].columns[-1] == "<takers>, as keepers met it"
    (table,) = cross_tables([runs["both"]])
    assert table.rows[1:] == table.columns[1:] == ["after 5 games", "after 10 games"]
    assert cross_tables([runs["plain"]]) == []


def test_report_prints_the_cells_and_links_each_roles_page(runs, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("touchline.experiments.report.before_and_after", lambda run: [])
    monkeypatch.setattr("touchline.experiments.report._draw_curve", lambda *_: "")
    folder = shutil.copytree(runs["both"].folder, tmp_path / "both")
    report([folder], as_json=True)
    cells = json.loads(capsys.readouterr().out)["who_beats_whom"]
    assert len(cells) == 9 and (cells[0]["attack"], cells[0]["defence"]) == ("hand-coded", "varied")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Who beats whom" in page and 'href="roles/takers/report.html"' in page
    assert 'href="../../report.html"' in (folder / "roles/takers/report.html").read_text(encoding="utf-8")


def test_a_winner_is_named_with_those_that_the_games_do_not_part_from_it():
    luck = np.array([2.0, -2.0, 2.0, -2.0])
    attacks = np.array([np.full(4, 10.0), 9.5 + luck, np.full(4, 5.0)])
    scores = np.stack([attacks, attacks - 4], axis=1)
    answer = CrossTable(TASK, "seconds", ("keepers", "takers"), [*"abc"], [*"xy"], scores, 0).answer()
    assert "score most are “a” (8.00), though not clearly better than “b”. " in answer
    assert answer.endswith("concede least are “y” (4.17).")
