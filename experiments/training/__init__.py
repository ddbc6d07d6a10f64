"""Training into a folder: play a batch, learn from it, save it. A run that stopped goes on from its last batch."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Any

from threadpoolctl import threadpool_limits

from touchline.core.errors import InputError, TouchlineError
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.evaluation import Watcher
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.domains import Domain, vary
from touchline.experiments.report import write_report
from touchline.experiments.run.folder import claim_folder
from touchline.experiments.run.format import MANIFEST, Manifest
from touchline.experiments.run.physics import in_force
from touchline.experiments.run.policies import fixed_policy
from touchline.experiments.run.reader import Run, find_run
from touchline.experiments.run.storage import write_text
from touchline.experiments.training.assembly import RunConfig
from touchline.experiments.training.checkpoints import StoredLoop
from touchline.experiments.training.levels import can_measure, measure_final_policy, measure_levels
from touchline.experiments.training.manifest import describe, kept_texts
from touchline.experiments.training.sources import gather_sources, keep_sources
from touchline.learning.advice import read_advice
from touchline.learning.fixed import BY_ADVICE
from touchline.learning.learners import LEARNERS, LearnerSettings, choose_settings, learner_class
from touchline.learning.loop import TrainingLoop
from touchline.learning.parts import Parts
from touchline.learning.transfer import Transfer

# Games on which each fixed policy's level is measured, for the report.
LEVEL_GAMES = 200


def train(
    setup: Domain,
    games: int,
    out: Path | str | None = None,
    *,
    seed: int | None = None,
    settings: LearnerSettings | None = None,
    policy: str | None = None,
    advice: Path | str | None = None,
    sources: Sequence[Path | str] = (),
    transfer: Transfer | None = None,
    mapping: Path | str | None = None,
    transfer_options: Mapping[str, Any] | None = None,
    options: ArenaOptions | None = None,
    notify: Callable[[str], None] = lambda _: None,
    progress: Callable[[list[float]], AbstractContextManager[Watcher | None]] = lambda _: nullcontext(),
) -> Run:
    """Train until the run in `out`, or in a new folder under runs/, has this many games, and write its report.

    `advice` and `mapping` are files, and `sources` are runs or folders of runs to transfer from. With `policy`, that
    is played and nothing is learned. On resuming, what is not given is as the run had it.
    `notify` takes sentences for the user. `progress` is given the scores so far when play begins,
    and what it yields is called with games as they end.
    """
    if out == "":
        raise InputError("--out is empty. Name a folder, or leave the option out for a new one under runs/.")
    out = None if out is None else Path(out)
    if policy is not None:
        if settings or advice is not None or sources:
            raise InputError("--policy learns nothing, so it takes no learner, settings, --advice or --from.")
        name = fixed_policy(policy, setup)
        settings, advice = choose_settings("fixed", overrides={"policy": name}), policy if name == BY_ADVICE else None
    given: dict[str, Any] = {"seed": seed, "settings": settings, "arena": options, "transfer": transfer}
    if advice is not None:
        given |= {"advice": read_advice(advice), "advice_name": str(advice)}
    if mapping is not None:
        from touchline.learning.transfer.mapping import read_mapping

        given |= {"mapping": read_mapping(mapping), "mapping_name": str(mapping)}
    given = {name: value for name, value in given.items() if value is not None}
    config = _configure(setup, given, transfer_options or {}, find_run(out))
    seeds = game_seeds(Purpose.TRAINING, config.seed, games)
    found = gather_sources(sources, out, notify)
    if found and config.transfer is None:
        config = replace(config, transfer="auto")
    loop = config.assemble([one.source for one in found])
    for warning in (*(loop.method.warnings() if loop.method else ()), *loop.warnings):
        notify(f"Warning: {warning}")
    manifest, setup, size = describe(config, loop, found, games), config.domain, config.settings.batch_games

    with claim_folder(out, manifest.settings) as folder, threadpool_limits(1):
        manifest, scores = _resume(folder, manifest, notify)
        try:
            with ExitStack() as stack:
                # A server that cannot be had must not leave a run behind, bound to that server.
                to_play = len(scores) < games
                arena = stack.enter_context(open_arena(setup, config.arena, notify, loop.advice)) if to_play else None
                write_text(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
                for name, text in kept_texts(config, loop).items():
                    # A mapping is there to be edited, so it is written only once.
                    if not (name.endswith(".toml") and (folder / name).exists()):
                        write_text(folder / name, text)
                run = Run(folder)
                keep_sources(run, found)
                if can_measure(setup):
                    measure_levels(run, setup, LEVEL_GAMES, config.arena.threads)
                stored = StoredLoop(run, loop, scores)
                if arena is not None:
                    _warm_up(config, loop)
                    stored.play(arena, seeds, config.arena.games_at_a_time(size), stack.enter_context(progress(scores)))
            if can_measure(setup):
                measure_final_policy(run, setup, config.arena.threads)
        except BaseException:
            with suppress(TouchlineError, OSError):  # nobody may be left to tell
                kept = len(Run(folder).scores())
                notify(f"{folder} keeps {kept} games. To go on, repeat the command with --out {quote(str(folder))}")
            # A full disk or a damaged file may stop the report too, and the first error is the one to show.
            with suppress(TouchlineError):
                write_report(Run(folder))
            raise
        write_report(run)
    if (waiting := games % loop.learner.step) and config.settings.learner != "fixed":
        notify(f"The last batch has {waiting} of its {size} games, so the model has not learned from it.")
    return run


def _configure(domain: Domain, given: dict[str, Any], options: Mapping[str, Any], resumed: Run | None) -> RunConfig:
    """What was given, over what a resumed run had or else the defaults."""
    if resumed and resumed.manifest.settings.task == domain.task.name:
        had = resumed.manifest.settings
        opponents = domain.given.get("opponents") or had.opponents
        domain = vary(domain, physics=had.physics | dict(domain.physics), version=had.task_version, opponents=opponents)
        options = had.transfer_options | dict(options)
        given = {
            "seed": had.seed,
            "settings": given.get("settings") or resumed.learner_settings(),
            "arena": ArenaOptions(server=had.server, vision=had.vision, image=had.image),
            "advice": given["advice"] if "advice" in given else resumed.advice(),
            "transfer": had.transfer,
            "mapping": resumed.manifest.mapping,
        } | given
    given = {"seed": 0, "settings": given.get("settings") or choose_settings(), "arena": ArenaOptions()} | given
    real, vision = in_force(domain, given["arena"])
    if resumed and resumed.manifest.format == 1:  # it did not record a running server's physics
        real = domain
    return RunConfig(real, transfer_options=options, **given | {"arena": replace(given["arena"], vision=vision)})


def _resume(folder: Path, asked: Manifest, notify: Callable[[str], None]) -> tuple[Manifest, list[float]]:
    """The manifest to go on under, and the scores so far."""
    if (run := find_run(folder)) is None:
        return asked, []
    scores = run.scores()
    if len(scores) > asked.games:
        raise InputError(
            f"{folder} already holds {len(scores)} games. Ask for at least that many, or give another --out."
        )
    if scores:
        notify(f"Resuming {folder} after game {len(scores)}.")
        if other := sorted(run.manifest.versions.items() - asked.versions.items()):
            notify(f"It began with {', '.join(map(' '.join, other))}, so it may not go on as it would have.")
    return run.manifest.model_copy(update={"games": asked.games, "mapping": asked.mapping}), scores


def _warm_up(config: RunConfig, loop: TrainingLoop) -> None:
    """Let a spare learner of ours learn from one game, so that compiling is not counted in the run's seconds."""
    settings = config.settings
    if settings.learner in LEARNERS and can_measure(config.domain):
        with open_arena(config.domain) as arena:
            games = arena.play("random", game_seeds(Purpose.REFERENCE, 0, 1))
        learner_class(settings.learner)(loop.task, settings, 0, loop.advice, Parts()).learn(games)
