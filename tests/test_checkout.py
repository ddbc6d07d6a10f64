"""The checkout works however git and the shell have set it up."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
USE = """
import touchline.scripts.main
from touchline.learning import advice
print(touchline.scripts.main.__file__, advice.examples()["shoot"].is_file())
"""


def test_a_checkout_without_symbolic_links_finds_its_code_and_examples(tmp_path):
    shutil.copytree(CHECKOUT / "touchline", tmp_path / "touchline", symlinks=True)
    for link in list(filter(Path.is_symlink, (tmp_path / "touchline").iterdir())):
        # What git writes with core.symlinks=false.
        target = os.readlink(link)
        link.unlink()
        link.write_text(target)
        shutil.copytree(CHECKOUT / link.name, tmp_path / link.name)
    said = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, text=True)
    assert said == f"{tmp_path / 'scripts' / 'main.py'} True\n"


def test_commands_can_be_interrupted():
    asked = "import signal; print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)"
    assert subprocess.check_output([sys.executable, "-c", asked], text=True) == "True\n"


def test_so_they_can_when_the_tests_were_started_in_the_background():
    line = [sys.executable, "-m", "pytest", f"{__file__}::test_commands_can_be_interrupted"]
    done = subprocess.run(line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN), capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
