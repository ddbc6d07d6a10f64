"""A study's page and a run's, in Chromium and in Firefox: on a laptop, on a phone and on paper."""

import re
import subprocess

import numpy as np
import pytest

from touchline.experiments.study.results import Arm, Results, Scenario, Trial
from touchline.experiments.study.writing import report_results
from touchline.experiments.training import train
from touchline.soccer.tasks import load_task

# The pixels of the smallest letters in any figure that is shown.
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll('svg text')]
    .filter((text) => text.getBoundingClientRect().width)
    .map((text) => [parseFloat(getComputedStyle(text).fontSize), text.getScreenCTM()])
    .map(([size, {a, b}]) => size * Math.hypot(a, b)))"""
# The figures of the tables that lie outside the window, or are cut short.
HIDDEN_CELLS = """[...document.querySelectorAll('td.number')].filter((cell) => {
    const box = cell.getBoundingClientRect();
    return cell.textContent && (!box.width || box.right > innerWidth || cell.scrollWidth > cell.clientWidth + 1);
}).map((cell) => cell.textContent)"""


@pytest.fixture(scope="module")
def study_page(tmp_path_factory):
    """Five scenarios in a league, as in the paper, with long names and areas in the tens of thousands."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("study")

    def arm(name, rise):
        scores = rng.exponential(5 + 40 * (np.arange(1000) > rng.normal(rise, 60, (3, 1))))
        trials = [Trial(f"{name}{i}", i, own, 1, player_cycles=50 * own) for i, own in enumerate(scores)]
        return Arm(name, None if name == "baseline" else "baseline", None, {}, [], 3, trials)

    rises = {"baseline": 500, "skill+appendix+demonstration-100": 100, "model-reuse": 900}
    scenarios = [
        Scenario(name, name, "keepaway-3v2", "seconds", True, {own: arm(own, rise) for own, rise in rises.items()})
        for name in ("ba2v1-to-ba3v2", "md-to-ba", "ka-to-ba", "ka-to-md", "md3v2-to-md4v3")
    ]
    report_results(Results("A study", scenarios), folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def trained_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    source = train(load_task("breakaway-2v1"), 5, folder / "source")
    train(load_task("breakaway-3v2"), 30, folder / "run", advice="appendix", sources=[source.folder], transfer="policy")
    return folder / "run/report.html"


@pytest.fixture(params=["study_page", "trained_page"])
def page(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("width", [1280, 360])
def test_a_page_fits_the_window_and_can_be_read(tab, page, width):
    tab.open(page, width)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate(HIDDEN_CELLS) == []
    assert tab.evaluate(SMALLEST_TEXT) >= 8.5
    assert tab.evaluate("document.querySelector('dd, .figures .main').getBoundingClientRect().top") < 400


@pytest.mark.needs("pdftotext")
def test_a_page_prints_every_figure_of_its_tables_within_a4(tab, page):
    tab.open(page)
    cells = tab.evaluate("[...document.querySelectorAll('.cards td.number, .answer')].map((one) => one.textContent)")
    printed = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=tab.print(), capture_output=True, check=True)
    text = printed.stdout.decode()
    sizes = np.array(re.findall(r'<page width="(.*?)" height="(.*?)"', text), float)
    assert np.allclose(sizes, [595, 842], atol=1.5)
    rights, words = zip(*re.findall(r'xMax="(.*?)".*?>(.*?)</word>', text), strict=True)
    assert max(map(float, rights)) < 595 - 35  # the margin is 14 mm, or 40 points
    figures = set(re.findall(r"\d[\d,.]*\d", " ".join(cells)))
    assert figures and figures <= set(re.findall(r"\d[\d,.]*\d", " ".join(words)))
