"""The package is spread over folders that the build maps into one, and a wrong mapping fails silently."""

import subprocess
import sys
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_sdist_holds_every_file_of_the_package_and_nothing_else(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, CHECKOUT]
    built = subprocess.run(build, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()

    expected = {
        path.relative_to(CHECKOUT).as_posix()
        for part in (CHECKOUT / "touchline").iterdir()
        for path in (part, *part.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {"touchline/core/game.py", "touchline/experiments/report/templates/report.html"} <= expected
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert any(name.endswith("/LICENSE") for name in names)
