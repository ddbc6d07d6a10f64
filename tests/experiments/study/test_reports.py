"""`touchline report`, on a study and on runs."""

import csv
import json
import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from touchline.core.errors import InputError
from touchline.experiments.run import Run
from touchline.experiments.run.format import text_digest
from touchline.experiments.training import train
from touchline.learning.advice import read_advice
from touchline.learning.learners import choose_settings
from touchline.scripts.report import report
from touchline.soccer.tasks import load_task


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def trained(plugins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    setup, settings = load_task("keepaway-2v1"), choose_settings("kbkr", overrides={"batch_games": 4})
    train(setup, 4, folder / "<b>plain", settings=settings)
    train(setup, 4, folder / "helped", settings=settings, sources=[folder / "<b>plain"], transfer="hazard:Hazard")
    return folder


@pytest.fixture
def forge(trained, tmp_path, monkeypatch):
    """Make a run under runs/ with these scores, and with the settings of a real one but for some."""
    monkeypatch.chdir(tmp_path)

    def make(name, scores, like="<b>plain", source=(), **settings):
        folder = tmp_path / "runs" / name
        folder.mkdir(parents=True)
        manifest = json.loads((trained / like / "run.json").read_text())
        manifest["settings"]["learner"] |= settings.pop("learner", {})
        manifest["settings"] |= settings
        manifest["sources"] = [one | dict(source) for one in manifest["sources"]]
        (folder / "run.json").write_text(json.dumps(manifest))
        (folder / "curve.csv").write_text("game,score\n" + "".join(f"{i},{s}\n" for i, s in enumerate(scores, 1)))
        return folder

    return make


def test_a_studys_page_stands_alone_and_shows_notes_as_text(finished):
    page = (finished / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert all(link.startswith("#") for link in re.findall(r'(?:src|<(?!a )[^>]*href)="([^"]*)"', page))
    assert "&lt;blink&gt;keepaway" in page
    assert "In 4 of 4 runs" in page
    assert "<blink>" not in page
    assert "<i>" not in page


def test_every_plot_and_table_is_followed_by_links_to_its_files(finished):
    page = (finished / "report.html").read_text(encoding="utf-8")
    following = re.findall(r'</(svg|table)>\s*(?:</div>\s*)?(?:<p class="files"><a href="([^"]*)")?', page)
    assert [link.rpartition(".")[2] for _, link in following] == ["svg", "svg", "csv", "csv", "csv", "csv"]
    links = set(re.findall(r'<a href="([^"#]+)"', page))
    assert links == {
        path.relative_to(finished).as_posix() for kind in ("*.csv", "*.svg") for path in finished.rglob(kind)
    }


def test_the_figures_and_curves_are_files_too(finished):
    assert ElementTree.parse(finished / "figures/curves-small.svg").getroot().tag.endswith("svg")
    finals = [float(row["final_level"]) for row in table(finished / "runs.csv") if row["method"] == "reuse"]
    last = [row for row in table(finished / "curves.csv") if row["method"] == "reuse"][-1]
    assert (float(last["mean"]), float(last["se"])) == pytest.approx((np.mean(finals), np.std(finals, ddof=1) / 2))


@pytest.mark.parametrize(("lost", "runs"), [("*hazard*", ["4"]), ("*", [])])
def test_an_unfinished_study_is_reported_as_such(finished, tmp_path, capsys, lost, runs):
    study = shutil.copytree(finished, tmp_path / "study")
    for path in study.glob(f"jobs/{lost}"):
        path.unlink()
    report([study], as_json=True)
    assert [str(row["runs"]) for row in json.loads(capsys.readouterr().out)["results"]] == runs
    assert "Unfinished" in (study / "report.html").read_text(encoding="utf-8")


def test_runs_are_grouped_by_all_but_their_seeds_and_source_runs(forge, tmp_path, capsys):
    for seed in range(4):
        forge(f"a/{seed}", [3] * 10, like="helped", seed=seed, sources_sha256=[str(seed % 2)])
        forge(f"b{seed}", [1] * (10 + seed), seed=seed)
        forge(f"c{seed}", [2] * 10, seed=seed, learner={"epsilon": 0.5})
    forge("twin", [9] * 10, seed=0)
    forge("empty", [], seed=9)
    for _ in range(2):  # the second time, over its own files
        report([tmp_path / "runs", tmp_path / "runs/b0"])
    found = [(r["method"], r["runs"], r["sources"], r["area_diff"]) for r in table(tmp_path / "report/results.csv")]
    assert found == [("epsilon-0.5", "4", "0", "10"), ("hazard-Hazard", "4", "2", "20")]
    messages = capsys.readouterr().err
    assert all(words in messages for words in ("twin has the settings and the seed", "no games", "over 10 games"))


def reported(tmp_path, *columns, name="results.csv"):
    report([tmp_path / "runs"], tmp_path / "report")
    return [tuple(row[column] for column in columns) for row in table(tmp_path / "report" / name)]


@pytest.mark.parametrize("server", ["udp", "native"])
def test_a_copy_of_a_live_run_counts_once_and_another_run_of_its_seed_counts(forge, tmp_path, server):
    for name, scores in {"a": [1, 2, 3], "copy": [1, 2, 3], "earlier-copy": [1, 2], "other": [2, 2, 3]}.items():
        forge(name, scores, server=server)
    assert reported(tmp_path, "area", name="runs.csv") == [("6",), ("7",)]


def test_a_live_run_that_was_copied_and_continued_apart_counts_once(trained, tmp_path):
    for name, last in [("a", 5), ("b", 6)]:
        folder = shutil.copytree(trained / "<b>plain", tmp_path / "runs" / name)
        (folder / "run.json").write_text((folder / "run.json").read_text().replace('"embedded"', '"native"'))
        with np.load(folder / "games/000001.npz") as batch:
            np.savez(folder / "games/000002.npz", **{**batch, "score": np.full(4, float(last))})
        (folder / "curve.csv").unlink()
    assert len(reported(tmp_path, "area", name="runs.csv")) == 1


def test_of_a_trial_and_a_full_run_of_one_seed_the_full_run_is_kept(forge, tmp_path):
    forge("a-trial", [1] * 100)
    forge("b-full", [1] * 500)
    forge("other", [2] * 500, learner={"epsilon": 0.5})
    assert reported(tmp_path, "games", "area_diff") == [("500", "500")]


def test_runs_that_met_other_opponents_are_not_compared(forge, tmp_path):
    for opponents, level in [("basic", 5), ("strong", 1)]:
        forge(opponents, [level] * 10, opponents=[opponents])
        forge(f"{opponents}-rash", [level + 1] * 10, opponents=[opponents], learner={"epsilon": 0.5})
    assert reported(tmp_path, "scenario", "method", "area_diff") == [
        (f"keepaway-2v1-against-{opponents}", "epsilon-0.5", "10") for opponents in ("basic", "strong")
    ]


def test_a_run_with_advice_is_never_called_the_baseline(forge, tmp_path):
    forge("a", [1] * 10, advice_sha256="abc")
    forge("b", [2] * 10, like="helped")
    assert reported(tmp_path, "method", "baseline") == [("hazard-Hazard", "advice-of-a")]


def test_sources_with_other_histories_make_other_arms_and_cost_all_their_games(forge, tmp_path):
    forge("plain", [0] * 300 + [1] * 300)
    lineages = {"direct": {"a": {"games": 4}}, "staged": {"b": {"games": 4}, "c": {"games": 1000}}}
    for seed, (history, lineage) in enumerate(lineages.items()):
        forge(
            history,
            [1] * 600,
            "helped",
            {"name": f"{history}-run", "history": history[::-1], "lineage": lineage},
            seed=seed,
        )
    assert reported(tmp_path, "method", "games_to_threshold_with_source") == [
        ("hazard-Hazard+from-direct-run", "29"),
        ("hazard-Hazard+from-staged-run", "1029"),
    ]


@pytest.mark.parametrize(
    ("roots", "own", "freedom", "about"),
    [
        ("aabb", "1234", 1, None),
        ("aaaa", "1234", 3, "the one run behind"),
        ("aaaa", "1111", 3, "the run &lt;b&gt;plain"),
    ],
)
def test_runs_that_share_a_source_are_one_cluster_unless_all_do_and_the_finding_is_about_it(
    forge, tmp_path, roots, own, freedom, about
):
    for seed in range(4):
        forge(f"plain{seed}", [0] * 10, seed=seed)
        source = {"history": "staged", "lineage": {own[seed]: {"games": 4}, roots[seed]: {"games": 4}}}
        forge(f"helped{seed}", [9 + seed] * 10, "helped", source, seed=seed, sources_sha256=[own[seed]])
    means = np.reshape([90, 100, 110, 120], (freedom + 1, -1)).mean(axis=1)
    ((high,),) = reported(tmp_path, "ci_high")
    assert float(high) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval().high)
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert f"is about transfer from {about}" in page if about else "is about transfer" not in page


def test_a_short_run_is_left_out_and_a_short_arm_cuts_no_other(forge, tmp_path, capsys):
    for seed in range(3):
        forge(f"plain{seed}", [1] * 500, seed=seed)
        forge(f"rash{seed}", [2] * 500, seed=seed, learner={"epsilon": 0.5})
    forge("stopped", [1] * 100, seed=7)
    forge("trial", [3] * 50, learner={"epsilon": 0.9})
    assert reported(tmp_path, "games", "baseline_runs", "area_diff") == [("500", "3", "500"), ("50", "3", "100")]
    assert "stopped has only 100 games of 500, and is left out" in capsys.readouterr().err


def test_arms_are_named_by_their_advice_files_and_list_their_folders(tmp_path):
    (tmp_path / "bold.advice").write_text("ALWAYS prefer pass(k1) over holdBall")
    (tmp_path / "shy.advice").write_text("ALWAYS prefer holdBall over pass(k1)")
    runs = [
        train(load_task("keepaway-2v1"), 2, tmp_path / "runs" / folder, advice=tmp_path / f"{name}.advice")
        for folder, name in [("one", "bold"), ("two", "shy")]
    ]
    assert reported(tmp_path, "method", "baseline") == [("shy", "bold")]
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert f"<dt>shy</dt><dd>{runs[1].folder}</dd>" in page
    assert not any(run.manifest.settings.advice_sha256[:6] in page for run in runs)
    report([tmp_path / "runs"], tmp_path / "report", threshold=1e6)
    cost = table(tmp_path / "report/metrics.csv")[-1]
    assert (cost["reached"], float(cost["value"])) == ("0", 3 * runs[1].summary().cycles)


def test_shipped_advice_in_a_run_that_did_not_record_its_name_is_known_by_its_text(forge, tmp_path):
    forge("a", [1] * 10)
    forge("b", [2] * 10, advice_sha256=text_digest(read_advice("appendix")))
    assert reported(tmp_path, "method") == [("appendix",)]


def test_the_terminal_the_page_and_the_table_give_one_interval_and_one_p(forge, tmp_path, capsys):
    for seed, score in enumerate([1, 2, 3]):
        forge(f"a{seed}", [score] * 10, seed=seed)
        forge(f"b{seed}", [score + 2] * 10, seed=seed, learner={"epsilon": 0.5})
    # 20 ± 2.776 × 8.165, on four degrees of freedom. The bootstrap excludes zero.
    (row,) = reported(tmp_path, "ci_low", "ci_high", "p_value", "paper_ci_low")
    assert [float(cell) for cell in row] == pytest.approx([-2.67, 42.67, 0.0705, 6.67], abs=0.005)
    page = re.sub("<.*?>", " ", (tmp_path / "report/report.html").read_text(encoding="utf-8"))
    for text in (capsys.readouterr().out, page):
        assert re.search(r"\+20.0\s+−2.67 to 42.7\s+0.070\s", text)
        assert "6.67 to" not in text


def test_a_comparison_of_runs_gives_the_tests_of_their_final_policies(trained, tmp_path, capsys):
    for name, score in [("<b>plain", 7), ("helped", 9)]:
        test = {"trained_games": 4, "games": 100, "score_mean": score, "score_se": 1}
        (shutil.copytree(trained / name, tmp_path / "runs" / name) / "test.json").write_text(json.dumps(test))
    assert reported(tmp_path, "test_score", "baseline_test_score") == [("9", "7")]
    assert "9.00 against 7.00" in capsys.readouterr().out
    assert "<b>9.00</b>" in (tmp_path / "report/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("encoding", "folder"), [("ascii", r"\xe9\u03bb"), ("cp1252", r"é\u03bb")])
def test_a_loss_is_printed_whatever_the_outputs_encoding(forge, touchline, encoding, folder):
    forge("plain", [3] * 10)
    forge("worse", [1] * 10, learner={"epsilon": 0.5})
    done = touchline(
        "report", "runs", "--out", "éλ", env=os.environ | {"PYTHONIOENCODING": encoding}, encoding=encoding
    )
    assert done.returncode == 0, done.stderr
    assert " -20.0 " in done.stdout
    assert f"Report: {folder}" in done.stdout


def test_a_real_runs_curve_gives_its_area(trained, tmp_path):
    report([trained], tmp_path)
    assert float(table(tmp_path / "runs.csv")[0]["area"]) == pytest.approx(sum(Run(trained / "<b>plain").scores()))


def test_a_curve_with_a_row_missing_is_named(forge, tmp_path):
    (forge("a", []) / "curve.csv").write_text("game,score\n1,5\n3,5\n")
    with pytest.raises(InputError, match=r"curve\.csv is damaged"):
        report([tmp_path / "runs"])


def test_files_that_are_not_a_reports_are_not_overwritten(trained, finished, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    for out in (tmp_path, finished, trained / "helped"):
        with pytest.raises(InputError, match="that report did not write"):
            report([trained], out)


def test_a_study_that_was_copied_without_its_runs_keeps_its_results(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns("jobs"))
    with pytest.raises(InputError, match="has no jobs/"):
        report([copy])
    assert (copy / "results.csv").read_bytes() == (finished / "results.csv").read_bytes()


def test_an_out_that_cannot_be_made_is_bad_input(finished):
    with pytest.raises(InputError, match=r"Cannot write a report in .*Not a directory"):
        report([finished], finished / "results.csv" / "inside")


def test_a_run_and_a_study_that_have_no_report_yet_are_not_taken_for_each_others_folder(run_here, tmp_path):
    (tmp_path / "run.json").touch()
    with pytest.raises(InputError, match="holds a run"):
        run_here(tmp_path)
    (tmp_path / "run.json").rename(tmp_path / "study.json")
    with pytest.raises(InputError, match="holds a study"):
        train(load_task("keepaway-2v1"), 1, tmp_path)


def test_a_folder_with_no_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no run"):
        report([tmp_path])


def test_a_single_runs_page_shows_its_notes(trained):
    (trained / "helped/report.html").unlink()
    report([trained / "helped"])
    assert "&lt;blink&gt;&lt;b&gt;plain" in (trained / "helped/report.html").read_text(encoding="utf-8")
