"""Real processes, which a trap in the middle of a job kills or interrupts."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from touchline.core.errors import TouchlineError
from touchline.experiments.study import workers
from touchline.experiments.study.design import design_study
from touchline.experiments.study.jobs import Job
from touchline.experiments.study.runner import run_study

KILL = "os.kill(os.getpid(), signal.SIGKILL)"


def same_results(folder, other):
    return (folder / "results.csv").read_bytes() == (other / "results.csv").read_bytes()


@pytest.mark.parametrize(
    ("order", "status", "message"),
    [
        ("os.killpg(0, signal.SIGINT); time.sleep(900)", 130, "Repeat the command to go on."),
        ("os.kill(os.getppid(), signal.SIGKILL); time.sleep(900)", -signal.SIGKILL, ""),
        (KILL, 1, "A worker was killed"),
    ],
    ids=["ctrl-c", "client killed", "worker killed"],
)
def test_a_stopped_study_leaves_no_worker_and_resumes_to_the_same_results(
    touchline, run_here, plugins, finished, trap, tmp_path, order, status, message
):
    trap.write_text(order)
    # This returns only once every process that holds the command's output has ended, the workers among them.
    done = touchline("study", plugins / "study.toml", "--out", "out", "--jobs", 2, start_new_session=True)
    assert done.returncode == status
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert 0 < len(run_here(tmp_path / "out")) < 14
    assert same_results(tmp_path / "out", finished)


def test_a_dask_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(plugins, finished, trap, tmp_path):
    distributed = pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
    with ExitStack() as stack:

        def start(name, *arguments):
            (tmp_path / name).mkdir()
            line = [sys.executable, "-m", "dask", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(line, cwd=tmp_path / name, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "scheduler", "--port", "0")
        pair = [start(name, "worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".") for name in "ab"]
        while not contact.exists():
            assert scheduler.poll() is None
            time.sleep(0.05)
        with distributed.Client(scheduler_file=contact, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        trap.write_text(KILL)
        address = json.loads(contact.read_text())["address"]
        run_study(design_study(plugins / "study.toml"), tmp_path / "out", scheduler=address)
        assert {process.poll() for process in pair} == {None, -signal.SIGKILL}
    assert same_results(tmp_path / "out", finished)
    assert not [*tmp_path.glob("[ab]/**/*.npz")]


def test_a_worker_whose_defaults_differ_from_the_clients_refuses_the_job(plugins):
    job = design_study(plugins / "study.toml").jobs[0]
    outcome = workers._work(Job(job.plan, {**job.terms, "release": "0.0"}, {}), [])
    assert isinstance(outcome, TouchlineError)
    assert "another version" in str(outcome)


@pytest.mark.parametrize(("asked", "size"), [(None, 61), (100, 61), (8, 8)])
def test_windows_is_asked_for_no_more_workers_than_it_allows(monkeypatch, asked, size):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers.os, "cpu_count", lambda: 128)
    monkeypatch.setattr(workers, "ProcessPoolExecutor", pool := Mock())
    with workers.local_workers(asked) as started:
        assert pool.call_args.args[0] == started.capacity() == size
