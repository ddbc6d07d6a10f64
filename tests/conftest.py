"""What all the tests share: markers for programs that may be missing, repeatable property tests, and the command."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# No deadline, since a first example may have to wait for the compiler.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    # A shell starts a background job with Ctrl-C ignored. The commands that tests interrupt would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "needs(*programs): skip the test unless these programs are installed")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(os.environ.get("RCSSSERVER", program) if program == "rcssserver" else program):
                pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def command():
    """The start of a command line that runs `touchline` in a process of its own."""
    return [sys.executable, "-m", "touchline.scripts"]


@pytest.fixture
def touchline(command, tmp_path):
    """Run `touchline` with these arguments in an empty folder, and give the finished process."""

    def run(*arguments, **options):
        line = [*command, *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600, **options)

    return run


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Run the examples of a page of the manual in an empty folder, and give their names. One that opens with a file's
    name in a comment is saved as that file."""

    def run(page):
        monkeypatch.chdir(tmp_path)
        names, path = {}, f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        text = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
        for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "sh":
                code = code.replace("PYTHONPATH=.", "PYTHONPATH=.:$PYTHONPATH")
                subprocess.run(f"set -e\n{code}", shell=True, check=True, env=os.environ | {"PATH": path})
            elif file := re.match(r"# (\w+\.\w+)\n", code):
                Path(file[1]).write_text(code)
                monkeypatch.syspath_prepend(tmp_path)
            else:
                exec(code, names)
        return names

    return run
