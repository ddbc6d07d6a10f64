"""`touchline report`: compare runs, or report on a study as far as it has got."""

from dataclasses import asdict
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from touchline.core.errors import InputError
from touchline.scripts import options
from touchline.scripts.output import notify, print_result

if TYPE_CHECKING:
    from touchline.experiments.study.comparing import Findings


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="RUN|DIR...", help="Runs, folders of runs, or one study.", show_default=False),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. By default a study's or a lone run's folder, or report/."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare runs, or report on a study, in one self-contained page.

    Runs whose settings differ only in the seed count as one method. A study need not have finished.
    """
    from touchline.experiments.report import write_report
    from touchline.experiments.run import MANIFEST, REPORT
    from touchline.experiments.study.folder import DERIVED, JOBS, RECORD, StudyFolder
    from touchline.experiments.study.gathering import find_runs, gather
    from touchline.experiments.study.writing import is_report, report_results, report_study

    is_study = len(folders) == 1 and (folders[0] / RECORD).exists()
    if is_study and not (folders[0] / JOBS).is_dir():
        raise InputError(f"{folders[0]} has no {JOBS}/, from which a study's report is made. Put that folder back.")
    runs = [] if is_study else find_runs(folders)
    if len(runs) == 1 and out is None and (folders[0] / MANIFEST).exists():
        write_report(runs[0])
        test, page = runs[0].final_test(), folders[0] / REPORT
        lines = [f"Report: {page}"]
        if test:
            score = f"{test.score_mean:.2f} ± {test.score_se:.2f} {runs[0].manifest.score_name}"
            lines.insert(0, f"The final policy scores {score} in {test.games:,} test games.")
        print_result("\n".join(lines), {"report": str(page), "test": test and test.model_dump()}, as_json=as_json)
        return
    out = out or (folders[0] if is_study else Path("report"))
    if not (is_report(out) or (is_study and out.resolve() == folders[0].resolve())):
        if out.is_file():
            raise InputError(f"{out} is a file. Give a folder as --out.")
        for name in (RECORD, MANIFEST, *DERIVED):
            if (out / name).exists():
                raise InputError(f"{out} has a {name} that report did not write. Give another --out.")
    findings = report_study(StudyFolder(folders[0]), out) if is_study else report_results(gather(runs), out)
    print_findings(findings, out, as_json=as_json)


def print_findings(findings: "Findings", folder: Path, *, as_json: bool) -> None:
    from touchline.experiments.run import REPORT
    from touchline.experiments.study.writing import show, show_interval, show_p

    for remark in findings.results.remarks:
        notify(remark)
    tested = any(not isnan(row.test_score) for row in findings.comparisons)
    last = f"corrected for {len(findings.comparisons)} tests" if len(findings.comparisons) > 1 else "finding"
    table = [["scenario", "method", "runs", *["final policy"] * tested, "area gained", "95% interval", "p", last]]
    for row in findings.comparisons:
        test = f"{show(row.test_score)} against {show(row.baseline_test_score)}"
        gain = show(row.area_diff, "+"), show_interval(row.ci_low, row.ci_high), show_p(row.p_value)
        finding = ["unclear", "better", "worse"][row.verdict]
        table.append([row.scenario, row.method, str(row.runs), *[test] * tested, *gain, finding])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map("{:{}{}}".format, cells, "<<>>>>>>", widths)) for cells in table if findings.comparisons]
    rows = [
        {key: value if value == value else None for key, value in asdict(row).items()} for row in findings.comparisons
    ]
    print_result(
        "\n".join([*lines, f"Report: {folder / REPORT}"]),
        {"results": rows, "report": str(folder / REPORT)},
        as_json=as_json,
    )
