"""`touchline server`: a server by itself, or hosting and refereeing a task."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from touchline.core.errors import InputError, TouchlineError
from touchline.core.values import read_pairs
from touchline.scripts.options import Field, Image, Listen, Opponents, Record, Vision
from touchline.scripts.output import notify

if TYPE_CHECKING:
    from touchline.experiments.arenas.match import Result
    from touchline.rcssserver.server import Server
    from touchline.soccer.tasks import Setup


def server(
    task: Annotated[str | None, typer.Argument(metavar="TASK", help="Referee this task, such as keepaway-3v2.")] = None,
    kind: Annotated[
        Literal["embedded", "native", "container"],
        typer.Option("--server", help="Our simulator, or the official server, installed or in a container."),
    ] = "embedded",
    port: Annotated[
        int, typer.Option("--port", metavar="P", help="The port for players and monitors. The trainer's is the next.")
    ] = 6000,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An official server option, such as synch_mode=true."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option("--seed", metavar="S", min=0, max=2**32 - 1, help="The seed of the starts and of embedded noise."),
    ] = None,
    games: Annotated[
        int | None, typer.Option("--games", metavar="N", min=1, help="With a TASK: stop after so many.")
    ] = None,
    opponents: Opponents = None,
    field: Field = None,
    vision: Vision = "noisy",
    listen: Listen = None,
    image: Image = None,
    record: Record = None,
) -> None:
    """Run a server for other programs, until Ctrl-C. With a TASK, also set up and referee its games.

    With --opponents, field those too.
    """
    from touchline.rcssserver.launch import is_seeded, start_server
    from touchline.rcssserver.launcher.options import is_on
    from touchline.rcssserver.server import MATCH_OVER

    if image is not None and kind != "container":
        raise InputError("--image is for a server in a container. Add --server container.")
    if task is None and (games is not None or field is not None or vision != "noisy" or opponents):
        raise InputError("--games, --opponents, --field and --vision belong to a task. Name one, such as keepaway-3v2.")
    if task is None and seed is not None and not is_seeded(kind):
        raise InputError("The official server cannot be seeded. Leave out --seed, or use --server embedded.")
    given = read_pairs(settings, "--set", "synch_mode=true")
    options, setup = {name.removeprefix("server::"): value for name, value in given.items()}, None
    its_own_referees = [name for name in ("coach_w_referee", "keepaway") if is_on(options.get(name, "false"))]
    if task is not None:
        from touchline.experiments.arenas.opponents import load_opponents
        from touchline.experiments.run.reader import find_run
        from touchline.soccer.tasks import load_task

        if its_own_referees or not is_on(options.get("coach", "true")):
            raise InputError(
                "A TASK is refereed by touchline's trainer alone. "
                f"Leave out the task, or --set {its_own_referees[0] if its_own_referees else 'coach'}."
            )
        # A run that has trained no defence opposes one.
        runs = [run for name in opponents or () if (run := find_run(name))]
        setup = load_task(task, field, opponents=opponents)
        if runs and not any(member.manifest.lower_is_better for member in runs[0].members()):
            setup = load_task(task, field, role="+".join(setup.side(defends=True)) or None, opponents=opponents)
        load_opponents(setup)  # wrong ones are refused before a server is started
        options = setup.server_options(vision) | options
    if not its_own_referees:
        options.setdefault("coach", "true")
    seed = seed or 0
    running = start_server(
        kind, options, notify=notify, image=image, seed=seed, port=port, listen=listen, log_dir=record
    )
    with closing(running):
        host, _ = running.public_address()
        notify(f"Listening on {listen or host}, port {port}; the trainer's port is {port + 1}.")
        notify(f"To watch: rcssmonitor --server-host {host} --server-port {port}")
        if setup is None:
            if kind == "embedded":
                notify(
                    "The built-in server has no referee: no goals, outs, offside or half time. Name a TASK to have "
                    "its games refereed. Whole refereed matches are the official server's job: "
                    "--server native --set coach=false."
                )
            while (failure := running.failure()) is None:
                time.sleep(0.2)
            if failure != MATCH_OVER:
                raise TouchlineError(failure)
            return notify(failure)
        size = f" --field {field:g}" if field is not None else ""
        for role in filter(setup.seats, setup.roles):
            if not opponents or setup.defends(role) == setup.defends(setup.role):
                notify(f"To play: touchline team {setup.task.name} --role {role} --host {host} --port {port}{size}")
        _referee(setup, running, seed, games, seeded=is_seeded(kind))


def _referee(setup: "Setup", running: "Server", seed: int, games: int | None, *, seeded: bool) -> None:
    from touchline.experiments.arenas.live.team import referee

    played, total = 0, 0.0

    def report(game: "Result") -> None:
        nonlocal played, total
        played, total = played + 1, total + game.score
        ending = game.ending.name.lower().replace("_", " ")
        notify(f"Game {played}: {ending} after {game.cycles} cycles, score {game.score:.3g}.")

    try:
        referee(setup, running, seed=seed, games=games, notify=notify, report=report, seeded=seeded)
    finally:
        if played:
            print(f"Games: {played}. Mean {setup.task.score_name}: {total / played:.3g}.", flush=True)
