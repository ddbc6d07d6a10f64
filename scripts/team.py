"""`touchline team`: one role's players on a server that is running."""

import statistics
from typing import TYPE_CHECKING, Annotated

import typer

from touchline.core.errors import InputError
from touchline.core.plugins import blaming
from touchline.scripts.options import Field, Json, PolicyName, Seed, TaskName
from touchline.scripts.output import notify, print_result

if TYPE_CHECKING:
    from touchline.core.policy import AnyPolicy
    from touchline.soccer.tasks import Setup


def team(
    task: TaskName,
    role: Annotated[
        str, typer.Option("--role", metavar="ROLE", help="keepers, takers, attackers, defenders or goalie.")
    ],
    policy: PolicyName = "hand-coded",
    host: Annotated[str, typer.Option("--host", metavar="H", help="The server's name or address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", metavar="P", help="The server's port for players.")] = 6000,
    name: Annotated[
        str | None, typer.Option("--name", metavar="TEAM", help="The team's name, if not the task's own.")
    ] = None,
    trainer: Annotated[
        bool, typer.Option("--trainer", help="Also set up and referee the games, on a server that takes a trainer.")
    ] = False,
    games: Annotated[
        int | None,
        typer.Option("--games", metavar="N", min=1, help="Leave after so many, not when the server goes."),
    ] = None,
    field: Field = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Field one role on a running server, beside other people's players."""
    from touchline.agents.clients.group import ServerLost
    from touchline.experiments.arenas.live.team import Team, read_server_params, refuse_field
    from touchline.experiments.run.policies import load_policy
    from touchline.protocol.messages.requests import check_team_name
    from touchline.rcssserver.running import RunningServer
    from touchline.soccer.params import DEFAULTS
    from touchline.soccer.tasks import load_task

    setup = load_task(task, field)
    if not setup.seats(role):
        raise InputError(f"{setup.task.name} has no {role} besides the goalie. Use --role goalie.")
    if role != setup.roles[0] and policy != "hand-coded":
        raise InputError(f"Only the {setup.roles[0]} follow a policy. Leave out --policy for --role {role}.")
    if name is not None:
        check_team_name(name)
    load_policy(policy, setup)  # a wrong one is refused before any server is asked
    server = RunningServer(host, port)
    params = read_server_params(server)
    its_own_referee = params.get("keepaway") and not params.get("coach")
    if its_own_referee and (setup.roles[0] != "keepers" or trainer):
        raise InputError(
            "This server referees KeepAway by itself. Play a keepaway task on it with no --trainer, "
            "or start it without server::keepaway."
        )
    if not (its_own_referee or params.get("coach") or params.get("coach_w_referee") or trainer):
        notify(
            "This server has no KeepAway referee and takes no trainer, so nobody will set up the task's games. "
            f"For that, start it with `touchline server {setup.task.name}`."
        )

    def refit(metres: float) -> "tuple[Setup, AnyPolicy]":
        if field is not None:
            refuse_field(metres)
        notify(f"Playing on {metres:g} m, to fit the server's games.")
        fitted = load_task(task, metres)
        return fitted, load_policy(policy, fitted, notify)

    # Every server announces a KeepAway region. It means something if its referee uses it, or somebody has set it.
    size = min(float(params["keepaway_length"]), float(params["keepaway_width"]))
    has_region = setup.roles[0] == "keepers" and (its_own_referee or size != DEFAULTS["keepaway_length"])
    if has_region and size != setup.field and not (trainer and field):  # our trainer's games are on our field
        setup, chosen = refit(size)
    else:
        chosen = load_policy(policy, setup, notify)

    scores: list[float] = []
    players = Team(
        setup, role, notify, chosen, name, trainer, seed, report=lambda game: scores.append(game.score), refit=refit
    )
    tally = players.tally
    try:
        with blaming(policy):
            players.play(server, games)
    except ServerLost:
        if not tally.cycles or games is not None:
            raise
        notify("The server has gone.")
    finally:
        if tally.cycles:
            sentence = f"{tally.games} games in {tally.cycles} cycles, of which {tally.missed_cycles} were missed."
            mean = statistics.fmean(scores) if scores else None
            if mean is not None:
                sentence += f" Mean {setup.task.score_name}: {mean:.3g}."
            print_result(sentence, {"task": setup.task.name, **vars(tally), "score_mean": mean}, as_json=as_json)
