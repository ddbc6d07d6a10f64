"""The files that follow from a set of runs: the tables as CSV, the figures as SVG, and the page that holds them all."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, fields
from math import isnan
from operator import attrgetter
from pathlib import Path
from typing import Any

from filelock import FileLock
from markupsafe import Markup

from touchline.experiments.report.curves import smooth
from touchline.experiments.run import REPORT
from touchline.experiments.run.folder import refusing
from touchline.experiments.run.storage import write_text
from touchline.experiments.study import folder as files
from touchline.experiments.study.comparing import Comparison, Findings, compare, seconds_a_run
from touchline.experiments.study.figures import draw_quality, draw_scenario, mean_curve, source_quality
from touchline.experiments.study.folder import StudyFolder
from touchline.experiments.study.results import Arm, Results, read_results
from touchline.replay import page as viewer

# Of the texts that an arm's runs give under one title, the page shows so many.
_NOTES_SHOWN = 5
_LOCK = ".report.lock"
_MARK = ".report"


def report_study(folder: StudyFolder, out: Path | None = None) -> Findings:
    """Report on what a study has finished so far, in its own folder or another. The study may be running."""
    with _lock(out or folder.path):
        return _write(read_results(folder), out or folder.path)


def report_results(results: Results, out: Path) -> Findings:
    with _lock(out):
        return _write(results, out)


def is_report(out: Path) -> bool:
    """Whether a report was written here, and no study was."""
    return (out / _MARK).exists() and not (out / files.RECORD).exists()


def show(value: float, form: str = "") -> str:
    """A figure for reading. With no format, it has three significant digits or all its whole ones."""
    if isnan(value):
        return "–"
    whole = abs(value) >= 99.95 or value == 0
    text = format(value, form if len(form) > 1 else form + (",.0f" if whole else "#.3g"))
    return text.replace("-", "−") if text.strip("+-0.%") else text.lstrip("+-")


def show_interval(low: float, high: float, form: str = "") -> str:
    return "–" if isnan(low) else f"{show(low, form)} to {show(high, form)}"


def show_p(value: float) -> str:
    return "<0.001" if value < 0.001 else show(value, ".3f")


def _lock(out: Path) -> AbstractContextManager[Any]:
    with refusing(out, "report"):
        out.mkdir(parents=True, exist_ok=True)
        return FileLock(out / _LOCK).acquire()


def _write(results: Results, out: Path) -> Findings:
    findings = compare(results)
    (out / _MARK).touch()
    _write_tables(findings, out)
    curves = {scenario.name: draw_scenario(scenario) for scenario in results.scenarios}
    qualities = source_quality(results)
    quality = draw_quality(qualities) if qualities else None
    (out / files.FIGURES).mkdir(exist_ok=True)
    for earlier in [*(out / files.FIGURES).glob("curves-*.svg"), out / files.FIGURES / "source-quality.svg"]:
        earlier.unlink(missing_ok=True)
    for name, svg in {**{f"curves-{name}": svg for name, svg in curves.items()}, "source-quality": quality}.items():
        if svg:
            write_text(out / files.FIGURES / f"{name}.svg", svg)
    write_text(out / REPORT, _page(findings, curves, quality))
    return findings


def _write_tables(findings: Findings, out: Path) -> None:
    columns = [field.name for field in fields(Comparison)]
    _write_csv(out / files.RESULTS, columns, map(astuple, findings.comparisons))
    _write_csv(out / files.CONTROLS, columns, map(astuple, findings.controls))
    arms = [(s.name, arm) for s in findings.results.scenarios for arm in s.arms.values() if arm.trials]
    _write_csv(
        out / files.CURVES,
        ["scenario", "method", "games", "mean", "se"],
        ((scenario, arm.name, *point) for scenario, arm in arms for point in zip(*mean_curve(arm), strict=True)),
    )
    own = ["source_area", "seconds", "source_seconds", "test_score"]
    _write_csv(
        out / files.RUNS,
        ["scenario", "method", "seed", "area", "final_level", *own],
        (
            (scenario, arm.name, trial.seed, area, curve[-1], *attrgetter(*own)(trial))
            for scenario, arm in arms
            for trial, area, curve in zip(arm.trials, arm.areas, smooth(arm.scores)[1], strict=True)
        ),
    )
    notes = [
        {"scenario": scenario, "method": arm.name, "seed": trial.seed, **note._asdict()}
        for scenario, arm in arms
        for trial in arm.trials
        for note in trial.notes
    ]
    write_text(out / files.NOTES, json.dumps(notes, indent=1, ensure_ascii=False) + "\n")


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def cell(value: Any) -> Any:
        return ("" if isnan(value) else f"{value:.8g}") if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *(map(cell, row) for row in rows)])
    write_text(path, text.getvalue())


def _page(findings: Findings, curves: dict[str, Markup | None], quality: Markup | None) -> str:
    environment = viewer.environment("touchline.experiments.study")
    environment.filters |= {"show": show, "p": show_p, "seconds_a_run": seconds_a_run, "notes": _notes}
    environment.tests["nan"] = isnan
    scenarios = findings.results.scenarios
    arms = [arm for scenario in scenarios for arm in scenario.arms.values()]
    return environment.get_template("study.html").render(
        results=findings.results,
        league=findings.league,
        contested=[s for s in scenarios if any(s.name in standing.comparisons for standing in findings.league)],
        rows={(row.scenario, row.method): row for row in findings.comparisons},
        controls=findings.controls,
        order={scenario.name: _controls_after(list(scenario.arms.values())) for scenario in scenarios},
        done=sum(len(arm.trials) for arm in arms),
        planned=sum(arm.planned for arm in arms),
        curves=curves,
        quality=quality,
        span=show_interval,
        notes_shown=_NOTES_SHOWN,
        style=viewer.style(),
        page_style=viewer.environment("touchline.experiments.report").get_template("page.css"),
    )


def _controls_after(arms: list[Arm]) -> list[Arm]:
    """Baselines first, and each control after its arm."""
    place = {arm.name: (arm.baseline is not None, index) for index, arm in enumerate(arms)}
    return sorted(arms, key=lambda arm: (place[arm.control_of or arm.name], arm.control_of is not None))


def _notes(arm: Arm) -> dict[str, list[tuple[str, list[int]]]]:
    """For each title, the distinct texts with the seeds of the runs that gave them, the commonest first."""
    titles: dict[str, dict[str, list[int]]] = {}
    for trial in arm.trials:
        for title, text in trial.notes:
            titles.setdefault(title, {}).setdefault(text, []).append(trial.seed)
    return {title: sorted(texts.items(), key=lambda item: -len(item[1])) for title, texts in titles.items()}
