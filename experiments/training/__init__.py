"""The training loop: play a batch, learn from it, save it. A run that stopped goes on from its last batch."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from itertools import chain, takewhile
from math import ceil
from pathlib import Path
from shlex import quote
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from touchline import __version__
from touchline.core.errors import InputError, TouchlineError
from touchline.core.policy import Arena
from touchline.experiments import run as files
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.evaluation import Watcher, evaluate
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.domains import Domain
from touchline.experiments.report import write_report
from touchline.experiments.run import Run, pack_games
from touchline.experiments.run.folder import claim_folder
from touchline.experiments.run.storage import read_arrays, write_arrays, write_text
from touchline.experiments.training.assembly import prepare
from touchline.learning.learners import LearnerSettings, choose_settings, learner_class
from touchline.learning.loop import TrainingLoop
from touchline.learning.parts import Parts
from touchline.learning.transfer import Transfer

# Games on which each fixed policy's level is measured, for the report.
LEVEL_GAMES = 200
# Resuming learns again from the batches stored since the last snapshot, so that need not be written after each.
# It holds the learner's whole memory, so a long run writes one only when it has grown by a tenth.
_BATCHES_A_SNAPSHOT = 10
_COSTS = ("seconds", "solve_seconds", "missed_cycles")


def train(
    setup: Domain,
    games: int,
    out: Path | str | None = None,
    *,
    seed: int = 0,
    settings: LearnerSettings | None = None,
    advice: Path | str | None = None,
    sources: Sequence[Path | str] = (),
    transfer: Transfer | None = None,
    mapping: Path | str | None = None,
    transfer_options: Mapping[str, Any] | None = None,
    options: ArenaOptions = ArenaOptions(),  # noqa: B008 (it is frozen)
    notify: Callable[[str], None] = lambda _: None,
    progress: Callable[[list[float]], AbstractContextManager[Watcher | None]] = lambda _: nullcontext(),
) -> Run:
    """Train until the run in `out`, or in a new folder under runs/, has this many games, and write its report.

    `advice` and `mapping` are files, and `sources` are runs or folders of runs to transfer from.
    `notify` takes sentences for the user. `progress` is given the scores so far when play begins,
    and what it yields is called with games as they end.
    """
    if out == "":
        raise InputError("--out is empty. Name a folder, or leave the option out for a new one under runs/.")
    options.check_for(setup)
    out = None if out is None else Path(out)
    seeds = game_seeds(Purpose.TRAINING, seed, games)
    settings = settings or choose_settings()
    loop, manifest, texts = prepare(
        setup, seed, settings, options, advice, sources, transfer, mapping, transfer_options or {}, out, notify
    )
    for warning in loop.warnings:
        notify(f"Warning: {warning}")

    with claim_folder(out, manifest.settings) as folder, threadpool_limits(1):
        is_resumed = (folder / files.MANIFEST).exists()
        scores = Run(folder).scores() if is_resumed else []
        if len(scores) > games:
            raise InputError(
                f"{folder} already holds {len(scores)} games. Ask for at least that many, or give another --out."
            )
        if scores:
            notify(f"Resuming {folder} after game {len(scores)}.")
            if other := sorted(Run(folder).manifest.versions.items() - manifest.versions.items()):
                notify(f"It began with {', '.join(map(' '.join, other))}, so it may not go on as it would have.")
        try:
            with ExitStack() as stack:
                # A server that cannot be had must not leave a run behind, bound to that server.
                to_play = len(scores) < games
                arena = stack.enter_context(open_arena(setup, options, notify, loop.advice)) if to_play else None
                if not is_resumed:
                    write_text(folder / files.MANIFEST, manifest.model_dump_json(indent=2) + "\n")
                for name, text in texts.items():
                    # A mapping is there to be edited, so it is written only once.
                    if not (name.endswith(".toml") and (folder / name).exists()):
                        write_text(folder / name, text)
                run = Run(folder)
                _measure_levels(run, setup)
                trainer = _Trainer(run, loop, scores)
                if arena is not None:
                    _rehearse(setup, loop)
                    step = options.games_at_a_time(settings.batch_games)
                    trainer.play(arena, seeds, step, stack.enter_context(progress(scores)))
        except BaseException:
            with suppress(TouchlineError, OSError):  # nobody may be left to tell
                kept = len(Run(folder).scores())
                notify(f"{folder} keeps {kept} games. To go on, repeat the command with --out {quote(str(folder))}")
            # A full disk or a damaged file may stop the report too, and the first error is the one to show.
            with suppress(TouchlineError):
                write_report(Run(folder))
            raise
        write_report(run)
    if waiting := games % loop.learner.step:
        notify(
            f"The last batch has {waiting} of its {settings.batch_games} games, so the model has not learned from it."
        )
    return run


class _Trainer:
    """A loop kept in step with a run's folder."""

    def __init__(self, run: Run, loop: TrainingLoop, scores: Sequence[float]) -> None:
        """Bring a new loop, the model and the curve up to the stored games, whose scores are given."""
        self._run, self._loop, self._advice = run, loop, loop.advice
        self._size = loop.settings.batch_games
        write_arrays(run.folder / files.FIRST_MODEL, loop.learner.model.to_arrays())
        self._opening_model = loop.learner.model  # as it was when the batch in hand began
        self._snapshot_due = _BATCHES_A_SNAPSHOT
        # A transfer method's state is in no snapshot, so it is shown the games again for as long as it watches them.
        self._see(takewhile(lambda _: not loop.can_skip, range(run.count_batches())))
        self._skip_to_snapshot(len(scores) // self._size)
        self._see(range(ceil(loop.played / self._size), run.count_batches()))
        (run.folder / files.GAMES).mkdir(exist_ok=True)
        write_text(run.folder / files.CURVE, "game,score\n")
        self._save_derived(scores)

    def play(self, arena: Arena, seeds: Sequence[int], step: int, watcher: Watcher | None) -> None:
        """Play and learn from the games not yet played, at most `step` at a time."""
        loop = self._loop
        while loop.played < len(seeds):
            index, begun = divmod(loop.played, self._size)
            # A batch that an earlier --games left short is completed.
            games = self._run.batch(index) if begun else []
            earlier = self._costs(index) if begun else 0.0
            before = self._meters(arena)
            if not begun:
                self._opening_model = loop.learner.model
            for ended in loop.play(arena, seeds[loop.played : (index + 1) * self._size], step):
                games += ended
                if watcher:
                    watcher(ended)
            arrays = pack_games(games)
            arrays |= self._following(arrays["features"])
            costs = earlier + self._meters(arena) - before
            write_arrays(self._run.batch_path(index), arrays | dict(zip(_COSTS, costs, strict=True)))
            self._save_derived([game.score for game in games[begun:]])
            if index + 1 >= self._snapshot_due or loop.played == len(seeds):
                self._snapshot()

    def _meters(self, arena: Arena) -> np.ndarray:
        return np.array([time.perf_counter(), self._loop.learner.solve_seconds, arena.missed_cycles])

    def _costs(self, index: int) -> np.ndarray:
        with read_arrays(self._run.batch_path(index)) as arrays:
            return np.array([arrays[name] for name in _COSTS])

    def _following(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """In how many of a batch's states each rule holds, and in how many of those the model obeyed it."""
        if self._advice is None:
            return {"rule_held": np.zeros(0, np.int64), "rule_followed": np.zeros(0, np.int64)}
        held = self._advice.holds(states)
        followed = held & self._advice.obeyed(self._opening_model.q_values(states))
        return {"rule_held": held.sum(axis=0), "rule_followed": followed.sum(axis=0)}

    def _save_derived(self, new_scores: Sequence[float]) -> None:
        loop, folder = self._loop, self._run.folder
        write_arrays(folder / files.MODEL, loop.learner.model.to_arrays())
        if loop.method:
            notes = [note._asdict() for note in loop.method.notes()]
            write_text(folder / files.NOTES, json.dumps(notes, indent=2, ensure_ascii=False) + "\n")
        with (folder / files.CURVE).open("a", newline="") as curve:
            numbered = enumerate(new_scores, loop.played - len(new_scores) + 1)
            curve.writelines(f"{number},{score:.10g}\n" for number, score in numbered)

    def _snapshot(self) -> None:
        batches, begun = divmod(self._loop.played, self._size)
        if self._loop.can_skip and not begun:
            stamp = {"snapshot_release": __version__, "snapshot_batches": batches}
            write_arrays(self._run.folder / files.SNAPSHOT, {**self._loop.learner.to_arrays(), **stamp})
            self._snapshot_due = batches + max(_BATCHES_A_SNAPSHOT, batches // 10)

    def _skip_to_snapshot(self, whole_batches: int) -> None:
        loop, path = self._loop, self._run.folder / files.SNAPSHOT
        if not path.exists():
            return
        with read_arrays(path, "Delete it, and train will learn again from the stored games.") as stored:
            arrays = dict(stored)
            release, batches = arrays.pop("snapshot_release"), int(arrays.pop("snapshot_batches"))
            if release == __version__ and batches <= whole_batches:
                if (played := batches * self._size) > loop.played:
                    recent = range(max(loop.played, played - loop.recall) // self._size, batches)
                    loop.skip(played, arrays, chain.from_iterable(map(self._run.batch, recent)))
                return
        path.unlink()

    def _see(self, indices: Iterable[int]) -> None:
        for index in indices:
            self._opening_model = self._loop.learner.model
            self._loop.see(self._run.batch(index))


def _measure_levels(run: Run, setup: Domain) -> None:
    """Score the fixed policies on the embedded server, whichever the run is on: a live one would take minutes."""
    if run.levels():
        return
    settings = run.manifest.settings
    seeds = game_seeds(Purpose.REFERENCE, settings.seed, LEVEL_GAMES)
    with open_arena(setup, ArenaOptions(vision=settings.vision)) as arena:
        results = {name: evaluate(arena, name, seeds) for name in setup.policies}
    levels = {name: {key: getattr(result, key) for key in files.Level.model_fields} for name, result in results.items()}
    write_text(run.folder / files.LEVELS, json.dumps(levels, indent=2) + "\n")


def _rehearse(setup: Domain, loop: TrainingLoop) -> None:
    """Let a spare learner learn from one game, so that compiling is not counted in the run's seconds."""
    with open_arena(setup) as arena:
        games = arena.play("random", game_seeds(Purpose.REFERENCE, 0, 1))
    learner_class(loop.settings.learner)(setup.task, loop.settings, 0, loop.advice, Parts()).learn(games)
