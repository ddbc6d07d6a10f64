import os
import sys

import pytest

from touchline.experiments.study import jobs, runner, workers
from touchline.experiments.study.design import design_study

STUDY = """
preset = "paper"
settings = { batch_games = 4 }
games = 8
runs = 4
source_runs = 2

[sources.keepaway]
task = "keepaway-2v1"

[scenarios.small]
task = "keepaway-3v2"
from = "keepaway"

[scenarios.small.arms]
reuse = { transfer = "model-reuse", options = { demonstration = 4 } }
hazard = { transfer = "hazard:Hazard", control_of = "reuse" }
"""
# A transfer method that transfers nothing. In its second run it does, once, what the file `trap` says.
HAZARD = """
import os, signal, time
from pathlib import Path
from touchline.learning.parts import Parts
from touchline.learning.transfer.method import Method, Note

class Hazard(Method):
    def parts(self, played):
        trap = Path(os.environ["TRAP"])
        if played and self.context.seed == 1 and trap.exists():
            order = trap.read_text()
            trap.rename(trap.with_name(f"sprung-{os.getpid()}"))
            exec(order)
        return Parts()

    def notes(self):
        return [Note("<i>Chosen</i>", f"<blink>{self.context.source.name}")]
"""


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "hazard.py").write_text(HAZARD)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.setenv("TRAP", str(folder / "trap"))
        (folder / "study.toml").write_text(STUDY)
        yield folder
    sys.modules.pop("hazard", None)


@pytest.fixture
def trap(plugins):
    yield plugins / "trap"
    for left in (*plugins.glob("sprung-*"), *plugins.glob("trap")):
        left.unlink()


@pytest.fixture(scope="session")
def run_here(plugins):
    """Run a study, changed by some replacements in its text, in this process. Gives the jobs that were done."""

    def run(out, *replacements, revise=False, **scale):
        text, done = STUDY, []
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        (plugins / "changed.toml").write_text(text)

        def perform(job, *rest):
            done.append(job)
            return jobs.perform(job, *rest)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(workers, "perform", perform)
            runner.run_study(design_study(plugins / "changed.toml", **scale), out, revise=revise, jobs=0)
        return done

    return run


@pytest.fixture(scope="session")
def finished(run_here, tmp_path_factory):
    """The folder of the whole study, done one job at a time. Tests copy it before they change it."""
    folder = tmp_path_factory.mktemp("finished")
    run_here(folder)
    return folder
