import csv
import errno
import os
import shutil
import sys

import numpy as np
import pytest

from touchline.core.errors import InputError, TouchlineError
from touchline.experiments.study import jobs, runner
from touchline.experiments.study.design import design_study
from touchline.experiments.study.folder import StudyFolder
from touchline.experiments.study.results import read_results
from touchline.experiments.training.plan import run_plan

ADD_ARM = ("reuse = {", "greedy = { settings = { epsilon = 0.0 } }\nreuse = {")
EDIT_ARM = ("demonstration = 4", "demonstration = 8")


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def rows(folder):
    return {row["method"]: row for row in csv.DictReader((folder / "results.csv").read_text().splitlines())}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_source_read_back_from_its_file_gives_the_run_that_it_gives_in_memory(finished, plugins):
    job = next(job for job in design_study(plugins / "study.toml").jobs if job.plan.transfer == "model-reuse")
    source = run_plan(job.sources["keepaway"].plan, keep=True).source
    arms = read_results(StudyFolder(finished)).scenarios[0].arms
    assert arms["reuse"].scores[0].tolist() == run_plan(job.plan, [source]).scores.tolist()
    assert arms["reuse"].scores[0].tolist() != arms["baseline"].scores[0].tolist()


def test_the_results_begin_with_the_promised_columns_and_compare_areas(finished):
    assert (finished / "results.csv").read_text().startswith("scenario,method,runs,area_diff,ci_low,ci_high,p_value,")
    arms = read_results(StudyFolder(finished)).scenarios[0].arms
    reuse, idle = rows(finished).values()
    assert float(reuse["area_diff"]) == pytest.approx((arms["reuse"].scores.sum() - arms["baseline"].scores.sum()) / 4)
    assert (reuse["runs"], reuse["sources"], idle["area_diff"], idle["p_value"]) == ("4", "2", "0", "1")


def test_a_study_that_meets_a_full_disk_resumes_to_the_same_results(run_here, finished, tmp_path, monkeypatch):
    room = iter(range(7))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(TouchlineError, match=r"jobs.*No space left"):
        patch.setattr(os, "fsync", fsync)
        run_here(tmp_path)
    assert len(run_here(tmp_path)) == 14 - 6
    assert (tmp_path / "results.csv").read_bytes() == (finished / "results.csv").read_bytes()


def test_an_added_arm_is_all_that_runs_and_changes_only_the_others_corrections(run_here, finished, copy):
    assert [job.plan.settings["epsilon"] for job in run_here(copy, ADD_ARM)] == [0] * 4
    before, after = rows(finished)["reuse"], rows(copy)["reuse"]
    changed = {key for key in before if before[key] != after[key]}
    corrected = {"corrected_low", "corrected_high"}
    assert corrected <= changed <= {*corrected, "p_holm", "source_p_holm", "runs_needed"}


@pytest.mark.parametrize(
    ("changes", "scale", "message"),
    [
        ([EDIT_ARM], {}, "small/reuse has demonstration 4, not 8"),
        ([("hazard = {", "# {")], {}, "small/hazard is in it, and is no longer asked for"),
        ([("keepaway-2v1", "keepaway-2v2")], {}, "small/reuse has other sources, and 1 more"),
        ([("source_runs = 2", "")], {}, "small/reuse was run with source_runs = 2"),
        ([], {"games": 12}, "small/baseline has games 8, not 12"),
        ([], {"runs": 3}, "has 4 runs, not 3"),
        ([], {"seed": 5}, "has another seed"),
    ],
)
def test_other_settings_are_refused_and_nothing_is_touched(run_here, finished, copy, changes, scale, message):
    with pytest.raises(InputError, match=message):
        run_here(copy, *changes, **scale)
    assert contents(copy) == contents(finished)


def test_a_revision_runs_what_changed_and_can_be_undone_at_no_cost(run_here, finished, copy):
    original = (finished / "results.csv").read_bytes()
    assert [job.plan.transfer for job in run_here(copy, EDIT_ARM, revise=True)] == ["model-reuse"] * 4
    assert (copy / "earlier/001/results.csv").read_bytes() == original != (copy / "results.csv").read_bytes()
    assert run_here(copy, revise=True) == []
    assert (copy / "results.csv").read_bytes() == original


def test_runs_of_a_users_method_that_has_been_edited_are_not_taken_for_its_own(
    run_here, plugins, copy, monkeypatch, tmp_path
):
    (tmp_path / "hazard.py").write_text((plugins / "hazard.py").read_text().replace("Chosen", "Edited"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "hazard")
    with pytest.raises(InputError, match="small/hazard was run with other code in hazard"):
        run_here(copy)
    assert [job.plan.transfer for job in run_here(copy, revise=True)] == ["hazard:Hazard"] * 4


def test_runs_from_before_and_after_a_change_to_touchline_are_told_apart(
    run_here, plugins, finished, copy, monkeypatch
):
    assert not read_results(StudyFolder(finished)).remarks
    notices = []
    for module in (jobs, runner):
        monkeypatch.setattr(module, "build", lambda: "later code")
    runner.run_study(design_study(plugins / "study.toml"), copy, notify=notices.append)
    assert "have changed since" in notices[1]
    run_here(copy, ADD_ARM)
    assert "4 by later code" in (copy / "report.html").read_text(encoding="utf-8")


def test_a_run_that_fails_does_not_stop_the_others(run_here, tmp_path, trap):
    trap.write_text("1 / 0")
    with pytest.raises(TouchlineError, match=r"scenarios\.small\.arms\.hazard failed: .*ZeroDivisionError"):
        run_here(tmp_path)
    assert [row["runs"] for row in rows(tmp_path).values()] == ["4", "3"]
    assert "11 of their 12 runs" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_second_writer_is_refused(run_here, copy):
    folder = StudyFolder(copy)
    with folder.claim(folder.record(), revise=False), pytest.raises(InputError, match="Another process is writing"):
        run_here(copy)


def test_a_folder_with_someone_elses_results_is_refused(run_here, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"results\.csv would be overwritten"):
        run_here(tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("jobs/*none*", lambda path: path.write_bytes(path.read_bytes()[:300]), "is damaged"),
        ("jobs/*none*", lambda path: shutil.copy(next(path.parent.glob("*reuse*")), path), "is damaged"),
        ("jobs/*source*", lambda path: np.savez(path, format=3), "is in format 3"),
        ("study.json", lambda path: path.write_text("{"), "is damaged"),
        ("study.json", lambda path: path.write_text('{"format": 3}'), "is in format 3"),
    ],
)
def test_a_damaged_or_newer_file_is_named(run_here, copy, pattern, damage, message):
    path = next(copy.glob(pattern))
    damage(path)
    with pytest.raises(InputError, match=f"{path.name} {message}"):
        run_here(copy)


def test_deleting_a_damaged_file_is_a_way_out(run_here, finished, copy):
    for path in (copy / "study.json", next(copy.glob("jobs/*source*"))):
        path.unlink()
    assert [job.is_source for job in run_here(copy)] == [True]
    assert (copy / "results.csv").read_bytes() == (finished / "results.csv").read_bytes()
