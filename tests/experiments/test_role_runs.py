"""Runs of any roles, against any opponents."""

import shutil
from pathlib import Path

import pytest

from touchline.core.errors import InputError
from touchline.experiments import training
from touchline.experiments.run import Run
from touchline.soccer.tasks import load_task, setup


@pytest.fixture(autouse=True)
def without_pages(monkeypatch):
    monkeypatch.setattr(training, "LEVEL_GAMES", 5)
    monkeypatch.setattr(training, "write_report", lambda run: None)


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
