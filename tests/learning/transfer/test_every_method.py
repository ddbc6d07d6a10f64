"""What holds for every method with every learner: it runs, it resumes, and its run stands alone."""

import shutil
from dataclasses import asdict

import numpy as np
import pytest

from touchline.core.errors import InputError
from touchline.experiments import training
from touchline.experiments.domains import load_domain
from touchline.experiments.run import Run
from touchline.learning.learners import LEARNERS, choose_settings
from touchline.learning.transfer import method_classes, method_names

BATCH, GAMES = 4, 14
STOPS = 4, 10  # at a batch's end, which leaves a snapshot, and within a batch
SOURCE, TARGET = "keepaway-3v2", "keepaway-4v3"
SAME_TASK = {"ort", "complexify"}
# Any other refusal is a fault. Each names its way out.
REFUSED = {("samples", "sarsa"): "hands over samples, but sarsa takes"} | {
    (method, learner): "--learner sarsa" for method in SAME_TASK for learner in LEARNERS if learner != "sarsa"
}
# So that a method's opening phase ends within these few games.
SHORT = {"follow": BATCH, "recording": 2 * BATCH}


@pytest.fixture(autouse=True)
def no_reports(monkeypatch):
    """Reports and reference levels take longer than these runs do."""
    monkeypatch.setattr(training, "write_report", lambda run: None)
    monkeypatch.setattr(training, "LEVEL_GAMES", 2)


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("method", method_names())
def test_a_method_runs_resumes_and_plays_without_its_source(method, learner, shelf, tmp_path):
    if not (shelf / learner).exists():
        training.train(load_domain(SOURCE), 50, shelf / learner, settings=choose_settings(learner))
    source = shutil.copytree(shelf / learner, tmp_path / "source")
    cls = method_classes(method)[method]

    def train(games, out):
        return training.train(
            load_domain(SOURCE if method in SAME_TASK else TARGET),
            games,
            tmp_path / out,
            seed=1,
            settings=choose_settings(learner, "default", {"batch_games": BATCH}),
            sources=[source] * cls.needs_source,
            transfer=method,
            transfer_options={name: value for name, value in SHORT.items() if name in cls.options},
        )

    if (method, learner) in REFUSED:
        with pytest.raises(InputError, match=REFUSED[method, learner]):
            train(GAMES, "whole")
        assert not (tmp_path / "whole").exists()
        return
    train(GAMES, "whole")
    for games in (*STOPS, GAMES):
        train(games, "resumed")
    shutil.rmtree(source)

    whole, resumed = (Run(tmp_path / out) for out in ("whole", "resumed"))
    games = [[asdict(game) for i in range(run.count_batches()) for game in run.batch(i)] for run in (whole, resumed)]
    assert len(games[0]) == GAMES
    np.testing.assert_equal(*games)
    assert whole.notes() == resumed.notes()
    states = np.concatenate([game["features"] for game in games[0]])
    values = whole.model().q_values(states)
    assert values.shape == (len(states), len(whole.manifest.actions)) and np.isfinite(values).all()
    np.testing.assert_array_equal(values, resumed.model().q_values(states))
