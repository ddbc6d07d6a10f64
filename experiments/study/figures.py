"""A study's figures: mean learning curves, and how a source's quality bears on the target's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from scipy import stats

from touchline.experiments.report.curves import Floats, smooth
from touchline.experiments.report.plots import BLUE, GREY, count_games, drawing, to_svg
from touchline.experiments.study.results import Arm, Results, Scenario

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = (BLUE, "#d55e00", "#009e73", "#7a4fa3", "#e69f00", "#56b4e9", "#cc79a7")
_WIDTH = 10.4
_COLUMNS = 4


def mean_curve(arm: Arm) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Games played, the mean of the runs' smoothed scores, and its standard error over runs."""
    games, curves = smooth(arm.scores)
    return games, curves.mean(axis=0), stats.sem(curves) if len(curves) > 1 else np.full(len(games), np.nan)


def draw_curves(arms: Mapping[str, Arm], score_name: str) -> Markup:
    """Up to eight arms on one pair of axes, under these labels. The first is drawn as the baseline."""
    with drawing(_WIDTH, 4, layout="constrained") as figure:
        axes = figure.subplots()
        _plot(axes, arms)
        axes.set(xlabel="games played", ylabel=score_name)
        figure.legend(loc="outside right upper")
        return to_svg(figure)


def draw_scenario(scenario: Scenario) -> Markup | None:
    """All arms together or, if they are too many to tell apart, each beside its baseline and its controls."""
    arms = {name: arm for name, arm in scenario.arms.items() if arm.trials}
    if len(arms) <= len(_COLOURS) + 1:
        ordered = sorted(arms.values(), key=lambda arm: arm.baseline is not None)
        return draw_curves({arm.name: arm for arm in ordered}, scenario.score_name) if arms else None
    leads = [arm for arm in arms.values() if arm.baseline and arm.control_of not in arms] or list(arms.values())
    with drawing(_WIDTH, 0.4 + 2 * ceil(len(leads) / _COLUMNS), layout="constrained") as figure:
        for axes, lead in zip(_panels(figure, len(leads)), leads, strict=True):
            controls = [name for name, arm in arms.items() if arm.control_of == lead.name]
            _plot(axes, {name: arms[name] for name in (lead.baseline, lead.name, *controls) if name in arms})
            axes.set_title(lead.name)
            if controls:
                axes.legend(handles=axes.lines[-len(controls) :], fontsize=8)
        figure.supxlabel("games played", fontsize="medium")
        figure.supylabel(scenario.score_name, fontsize="medium")
        return to_svg(figure)


@dataclass(frozen=True)
class Quality:
    """Figure 13 of Torrey et al. for one method: a point for each source, scaled to [0, 1] within its scenario."""

    method: str
    points: dict[str, Floats]  # for each scenario, rows of the source's area and its targets' mean area
    correlation: float


def source_quality(results: Results) -> list[Quality]:
    """For the methods that ran in the most scenarios."""
    methods: dict[str, dict[str, Floats]] = {}
    for scenario in results.scenarios:
        for arm in scenario.arms.values():
            targets: dict[tuple[str, float], list[float]] = {}
            for trial in arm.trials:
                if trial.source_area is not None:
                    targets.setdefault((trial.sources[0], trial.source_area), []).append(trial.scores.sum())
            points = np.array([(area, np.mean(areas)) for (_, area), areas in targets.items()])
            if scenario.league and not arm.control_of and len(points) > 2 and np.ptp(points, axis=0).all():
                methods.setdefault(arm.name, {})[scenario.name] = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    return [
        Quality(method, points, float(stats.pearsonr(*np.concatenate([*points.values()]).T).statistic))
        for method, points in methods.items()
        if len(points) == max(map(len, methods.values()))
    ]


def draw_quality(qualities: Sequence[Quality]) -> Markup:
    scenarios = dict.fromkeys(name for quality in qualities for name in quality.points)
    looks = dict(zip(scenarios, zip(cycle(_COLOURS), cycle("osD^v"), strict=False), strict=False))
    width = _WIDTH * (min(len(qualities), _COLUMNS) + 1) / (_COLUMNS + 1)
    with drawing(width, 0.5 + 2.3 * ceil(len(qualities) / _COLUMNS), layout="constrained") as figure:
        handles = {}
        for axes, quality in zip(_panels(figure, len(qualities)), qualities, strict=True):
            for name, points in quality.points.items():
                handles[name] = axes.scatter(*points.T, color=looks[name][0], marker=looks[name][1], alpha=0.75)
            axes.set_title(f"{quality.method}\nr = {quality.correlation:.2f}")
            axes.set(xlabel="source area", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        figure.legend(handles.values(), handles.keys(), loc="outside right upper")
        figure.supylabel("target area", fontsize="medium")
        return to_svg(figure)


def _panels(figure: "Figure", count: int) -> list["Axes"]:
    grid = figure.subplots(ceil(count / _COLUMNS), min(count, _COLUMNS), sharey=True, squeeze=False).ravel().tolist()
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def _plot(axes: "Axes", arms: Mapping[str, Arm]) -> None:
    colours = cycle(_COLOURS)
    for place, (label, arm) in enumerate(arms.items()):
        games, mean, error = mean_curve(arm)
        colour = next(colours) if place else GREY
        axes.fill_between(games, mean - error, mean + error, color=colour, alpha=0.14, linewidth=0)
        style = "o" if len(games) == 1 else "--" if arm.control_of else "-"
        axes.plot(games, mean, style, color=colour, linewidth=1.8, label=label)
        count_games(axes, games[-1])
