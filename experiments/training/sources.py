"""From the folders that a user gives as `--from` to sources for transfer."""

import hashlib
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from touchline.core.errors import InputError
from touchline.core.game import Game
from touchline.experiments.domains import load_domain
from touchline.experiments.run import MANIFEST, Run
from touchline.experiments.run.folder import is_being_written
from touchline.learning.transfer.method import SOURCE_GAMES, Source

MAX_SOURCES = 100


def load_sources(
    folders: Sequence[Path | str], out: Path | None = None, notify: Callable[[str], None] = lambda _: None
) -> list[Source]:
    """A source for each run, and for each finished run directly inside a folder that is not one itself.

    Such a folder may have gained runs since the one in `out` began, which then keeps to the sources that it had.
    """
    if "" in folders:
        raise InputError("--from is empty. Name a run, or a folder of runs.")
    runs: dict[Path, Path] = {}
    for folder in map(Path, folders):
        runs |= {run.resolve(): run for run in _finished_inside(folder, out, notify) or [folder]}
    if len(runs) > MAX_SOURCES:
        raise InputError(f"--from names {len(runs)} runs. Give at most {MAX_SOURCES}.")
    sources = [load_source(folder) for folder in runs.values()]
    if not (sources and out and (out / MANIFEST).exists()):
        return sources
    had, digests = Run(out).manifest.settings.sources_sha256, [digest(source) for source in sources]
    named = {one for one, run in zip(digests, runs.values(), strict=True) if run in map(Path, folders)}
    return [sources[digests.index(one)] for one in had] if had and named <= {*had} <= {*digests} else sources


def _finished_inside(folder: Path, out: Path | None, notify: Callable[[str], None]) -> list[Path]:
    if (folder / MANIFEST).exists():
        return []
    inside = [path.parent for path in sorted(folder.glob(f"*/{MANIFEST}"))]
    inside = [run for run in inside if not (out and run.resolve() == out.resolve())]
    finished = [run for run in inside if not is_being_written(run) and Run(run).count_batches()]
    if inside and not finished:
        raise InputError(f"No run in {folder} has finished, so it has nothing to transfer. Wait for one.")
    for run in sorted({*inside} - {*finished}):
        notify(f"{run} is still being trained or has no games, so it is no source.")
    return finished


def load_source(folder: Path | str) -> Source:
    run = Run(folder)
    if is_being_written(run.folder):
        # What began from it could not be resumed, once it had moved on.
        raise InputError(f"{folder} is still being trained. Wait for it, stop it, or give a copy of it.")
    manifest = run.manifest
    task = load_domain(manifest.settings.task, manifest.settings.field).task
    if (manifest.features, manifest.actions) != ([feature.name for feature in task.features], list(task.actions)):
        raise InputError(f"{folder} was trained on an older {task.name}, with other features or actions. Train again.")
    games: deque[Game] = deque()
    for index in reversed(range(run.count_batches())):
        if len(games) < SOURCE_GAMES:
            games.extendleft(reversed(run.batch(index)))
    if not games:
        raise InputError(f"{folder} holds no games, so it has nothing to transfer. Train it first.")
    return Source(run.folder.resolve().name, task, run.model(), list(games)[-SOURCE_GAMES:], len(run.scores()))


def digest(source: Source) -> str:
    """Tells a source from any other, wherever its folder lies."""
    found = hashlib.sha256(f"{source.task.name} {source.played}".encode())
    for array in (*source.model.to_arrays().values(), source.games[-1].features):
        found.update(array.tobytes())
    return found.hexdigest()
