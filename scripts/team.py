"""`touchline team`: one team's players on a server that is running."""

import statistics
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from touchline.core.errors import InputError
from touchline.core.plugins import blaming
from touchline.scripts.options import Field, Json, Opponents, Seed, TaskName
from touchline.scripts.output import notify, print_result

if TYPE_CHECKING:
    from touchline.core.policy import RolePolicies
    from touchline.soccer.tasks import Setup


def team(
    task: TaskName,
    role: Annotated[
        str,
        typer.Option(
            "--role", metavar="ROLE[+ROLE]", help="keepers, attackers, off-ball, takers, defenders or goalie."
        ),
    ],
    policy: Annotated[
        str | None, typer.Option("--policy", metavar="NAME|RUN", help="As for play. By default hand-coded.")
    ] = None,
    opponents: Opponents = None,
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
    """Field one team, or a part of it, on a running server, beside other people's players.

    Takers, defenders and the goalie play as --opponents says, unless they have a --policy.
    """
    from touchline.agents.clients.group import ServerLost
    from touchline.experiments.arenas.live.team import Team, read_server_params, refuse_field
    from touchline.experiments.run.policies import fitted_to, load_policy, trained_roles
    from touchline.experiments.run.reader import find_run
    from touchline.protocol.messages.requests import check_team_name
    from touchline.rcssserver.running import RunningServer
    from touchline.soccer.params import DEFAULTS
    from touchline.soccer.tasks import load_task

    setup = load_task(task, field, opponents=opponents)
    roles = [one.strip() for one in role.split("+")]
    if not setup.seats(roles[0]) and roles[0] == setup.roles[1] and setup.spec.has_goal:
        raise InputError(f"{setup.task.name} has no {roles[0]} besides the goalie. Use --role goalie.")
    if len({setup.defends(one) for one in roles}) > 1:
        raise InputError(f"{role} are of both teams. Start touchline team once for each.")
    if opponents and not setup.defends(roles[0]):
        raise InputError(f"--opponents says how the {setup.roles[1]} play. Give it to their team, or to the server.")
    if policy and setup.opponents != setup.styles:
        raise InputError("--policy and a run as --opponents both say how these players choose. Give one of them.")
    if run := policy not in setup.played_by(*roles).policies and find_run(policy):
        # The same players are on the ball and off it, so they bring all that the run taught them.
        roles += [one for one in trained_roles(run, setup) if setup.group_of(one) == setup.group_of(roles[0])]
    role = "+".join(dict.fromkeys(roles))

    def load(metres: float | None, tell: Callable[[str], None]) -> "tuple[Setup, RolePolicies | None]":
        if policy is None:
            return load_task(task, metres, opponents=opponents), None
        own = fitted_to(policy, load_task(task, metres, role=role, opponents=opponents))
        return own, load_policy(policy, own, tell)

    if name is not None:
        check_team_name(name)
    load(field, lambda _: None)  # a wrong policy is refused before any server is asked
    server = RunningServer(host, port)
    params = read_server_params(server)
    its_own_referee = params.get("keepaway") and not params.get("coach")
    sets_region = "keepaway_length" in setup.spec.server_options()
    if its_own_referee and (not sets_region or trainer):
        raise InputError(
            "This server referees KeepAway by itself. Play a keepaway task on it with no --trainer, "
            "or start it without server::keepaway."
        )
    if not (its_own_referee or params.get("coach") or params.get("coach_w_referee") or trainer):
        notify(
            "This server has no KeepAway referee and takes no trainer, so nobody will set up the task's games. "
            f"For that, start it with `touchline server {setup.task.name}`."
        )

    def refit(metres: float) -> "tuple[Setup, RolePolicies | None]":
        if field is not None:
            refuse_field(metres)
        notify(f"Playing on {metres:g} m, to fit the server's games.")
        return load(metres, notify)

    # Every server announces a KeepAway region. It means something if its referee uses it, or somebody has set it.
    size = min(float(params["keepaway_length"]), float(params["keepaway_width"]))
    has_region = sets_region and (its_own_referee or size != DEFAULTS["keepaway_length"])
    if has_region and size != setup.field and not (trainer and field):  # our trainer's games are on our field
        setup, chosen = refit(size)
    else:
        setup, chosen = load(field, notify)

    scores: list[float] = []
    players = Team(
        setup, role, notify, chosen, name, trainer, seed, report=lambda game: scores.append(game.score), refit=refit
    )
    tally = players.tally
    try:
        with blaming(policy or ""):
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
