"""The viewer's size and smoothness in headless Chromium, a video's cost, and a report's: python benchmarks/viewer.py

The log is 6,000 cycles of movedownfield-11v11, recorded first. Frames a second are given beside those of the same page
while paused, which is the most that the browser offers.
"""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.report.showcase import before_and_after
from touchline.experiments.training import train
from touchline.replay.analysis import analyse
from touchline.replay.page import render_page
from touchline.replay.sources import open_replay
from touchline.replay.video import log_pictures, write_video
from touchline.soccer.tasks import load_task

CYCLES = 6000
SECONDS = 4
COUNT_FRAMES = """(seconds) => new Promise((resolve) => {
    const start = performance.now();
    let frames = 0;
    const count = (now) => (now - start < 1000 * seconds ? (frames++, requestAnimationFrame(count)) : resolve(frames));
    requestAnimationFrame(count);
})"""


def record(folder: Path) -> Path:
    with open_arena(load_task("movedownfield-11v11", opponents="basic"), ArenaOptions(record=folder), print) as arena:
        cycles = seed = 0
        while cycles < CYCLES:
            cycles += arena.play("hand-coded", [seed])[0].cycles
            seed += 1
    return next(folder.glob("*.rcg"))


def watch(browser: Browser, path: Path) -> list[float]:
    """Seconds to open, and frames a second: paused, at 1× and at 16×."""
    page = browser.new_page(viewport={"width": 1366, "height": 850})
    started = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_function("document.querySelector('.clock').textContent")
    figures = [time.perf_counter() - started]
    for keys in ("", "k", "++++"):
        page.keyboard.type(keys)
        figures.append(page.evaluate(COUNT_FRAMES, SECONDS) / SECONDS)
    page.close()
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, browser = Path(name), playwright.chromium.launch(executable_path=shutil.which("chromium"))
        _, analysis, decisions = open_replay(record(folder))
        log = analysis.log
        cases = {"with decisions": (analysis, decisions)}
        for title, count in (("as a match", CYCLES), ("ten times over", 10 * CYCLES)):
            rows = np.arange(count) % CYCLES
            match = replace(log, frames=log.frames[rows], mode=log.mode[rows], scores=log.scores[rows])
            match.frames["time"] = np.arange(count)
            cases[title] = (analyse(match), None)
        print(f"{'':16}{'frames':>8}{'MB':>8}{'write, s':>10}{'open, s':>9}{'fps paused':>12}{'1×':>6}{'16×':>6}")
        for title, case in cases.items():
            started = time.process_time()
            size = (folder / "page.html").write_bytes(render_page(*case).encode())
            writing = time.process_time() - started
            opening, paused, slow, fast = watch(browser, folder / "page.html")
            row = f"{title:16}{len(case[0].log.frames):8}{size / 1e6:8.2f}{writing:10.2f}{opening:9.2f}"
            print(f"{row}{paused:12.0f}{slow:6.0f}{fast:6.0f}", flush=True)

        for kind in ("gif", "mp4"):
            started, video = time.process_time(), folder / f"minute.{kind}"
            with video.open("wb") as file:
                write_video(file, log_pictures(cases["as a match"][0], np.arange(600)), kind)
            print(
                f"A minute as {kind}: {time.process_time() - started:.1f} s of CPU, {video.stat().st_size / 1e6:.1f} MB"
            )

        for task in ("breakaway-3v2", "keepaway-3v2"):
            run = train(load_task(task, opponents="basic"), 250, folder / task)
            started = time.process_time()
            size = sum(len(showing.viewer) for showing in before_and_after(run))
            print(f"A report's games, {task}: {time.process_time() - started:.2f} s of CPU, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
