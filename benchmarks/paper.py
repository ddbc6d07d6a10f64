"""The paper's figures 2-7 and 10-15 and its tables 2, 4 and 5, from a finished `touchline study paper`.

python benchmarks/paper.py DIR [--figure docs/images/paper.png]
"""

import argparse
import csv
from pathlib import Path

from touchline.experiments.report.plots import BLUE, GREY, drawing
from touchline.experiments.study.figures import mean_curve, source_quality
from touchline.experiments.study.folder import StudyFolder
from touchline.experiments.study.results import Results, read_results

_COLOURS = (BLUE, "#d55e00", "#009e73")
_TO_BREAKAWAY = ("ba-to-ba", "md-to-ba", "ka-to-ba")
_METHODS = {2: "model-reuse", 5: "policy", 10: "skill"}
# Each figure's number, and its arms as (scenario, arm).
_FIGURES = {
    first + place: [(scenario, method) for scenario in scenarios]
    for first, method in _METHODS.items()
    for place, scenarios in enumerate([_TO_BREAKAWAY, ["md-to-md"], ["ka-to-ka"]])
} | {
    13: [],
    14: [("ka-to-ba", arm) for arm in ("skill", "skill-variant-1", "skill-variant-2")],
    15: [("md-to-ba", arm) for arm in ("skill", "skill-no-advice", "advice-alone")],
}


def draw(results: Results, path: Path) -> None:
    scenarios = {scenario.name: scenario for scenario in results.scenarios}
    with drawing(12, 12, layout="constrained") as figure:
        for axes, (number, arms) in zip(figure.subplots(4, 3).flat, _FIGURES.items(), strict=True):
            if not arms:
                quality = next(each for each in source_quality(results) if each.method == "skill")
                for points in quality.points.values():
                    axes.scatter(*points.T, color=BLUE, alpha=0.6)
                axes.set(title=f"Figure 13: r = {quality.correlation:.2f}", xlabel="source area", ylabel="target area")
                continue
            target = scenarios[arms[0][0]]
            lines = [("no transfer", target.arms["baseline"], GREY)]
            for (scenario, arm), colour in zip(arms, _COLOURS, strict=False):
                lines.append((scenario if number < 13 else arm, scenarios[scenario].arms[arm], colour))
            for label, arm, colour in lines:
                games, mean, error = mean_curve(arm)
                axes.fill_between(games, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
                axes.plot(games, mean, color=colour, label=label)
            axes.set(
                title=f"Figure {number}: {arms[0][1] if number < 13 else arms[0][0]}",
                xlabel="games",
                ylabel=target.score_name,
                ylim=0,
            )
            axes.legend(fontsize=8.5, loc="lower right" if number != 2 else "upper left")
        figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--figure", type=Path, default=Path("paper.png"))
    given = parser.parse_args()
    draw(read_results(StudyFolder(given.study)), given.figure)
    print("| method | scenario | area gained | bootstrap | one-sided p | 95% interval |\n" + "|---" * 6 + "|")
    with (given.study / "results.csv").open(newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: row["method"]):
            gain, low, high, paper_low, paper_high = (
                f"{float(row[name]):,.0f}".replace("-", "−")
                for name in ("area_diff", "ci_low", "ci_high", "paper_ci_low", "paper_ci_high")
            )
            p = f"{max(float(row['p_one_sided']), 1e-4):.4f}"
            cells = row["method"], row["scenario"], gain, f"{paper_low} to {paper_high}", p, f"{low} to {high}"
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
