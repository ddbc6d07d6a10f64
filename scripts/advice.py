"""`touchline advice`: check an advice file, and show what a learner would get from it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from touchline.scripts import options
from touchline.scripts.output import notify, print_result

if TYPE_CHECKING:
    from collections.abc import Iterable

    from touchline.core.game import Game
    from touchline.learning.rules import Advice

_GAMES_AT_A_TIME = 50


def advice(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="An advice file, or an example: appendix, shoot, variant-1, variant-2, harmful."
        ),
    ],
    task: Annotated[str, typer.Option("--task", metavar="TASK", help="The task to advise on, such as breakaway-3v2.")],
    games: Annotated[
        int, typer.Option("--games", metavar="N", min=0, max=1_000_000, help="Sample games to play, or 0 for none.")
    ] = 200,
    policy: Annotated[
        str | None,
        typer.Option("--policy", metavar="NAME|RUN", help="Who plays them: hand-coded, or for gym:ID random."),
    ] = None,
    seed: options.Seed = 0,
    role: options.Role = None,
    opponents: options.Opponents = None,
    field: options.Field = None,
    vision: options.Vision = "noisy",
    as_json: options.Json = False,
) -> None:
    """Check advice, and print its ground rules with how often each fires in sample games."""
    from touchline.experiments.arenas import ArenaOptions, open_arena
    from touchline.experiments.domains import load_domain
    from touchline.experiments.run.policies import load_policy
    from touchline.learning.advice import load_advice

    setup = load_domain(task, field, role=role, opponents=opponents)
    ground, warnings = load_advice(file, setup.task)
    where = ArenaOptions(vision=vision)
    where.check_for(setup)
    policy = policy or ("hand-coded" if "hand-coded" in setup.policies else "random")
    player = load_policy(policy, setup, notify)
    for warning in warnings:
        notify(f"Warning: {warning}")

    if games and ground.rules:
        from touchline.experiments.arenas.seeds import Purpose, game_seeds

        seeds = game_seeds(Purpose.TESTING, seed, games)
        with open_arena(setup, where, notify) as arena:
            starts = range(0, games, _GAMES_AT_A_TIME)
            figures = _figures(ground, (arena.play(player, seeds[i : i + _GAMES_AT_A_TIME]) for i in starts))
    else:
        figures = _figures(ground, ())
    figures = {"task": setup.task.name, "policy": policy, **figures, "warnings": warnings}
    print_result(_listing(figures), figures, as_json=as_json)


def _figures(ground: "Advice", batches: "Iterable[list[Game]]") -> dict[str, Any]:
    """The ground rules and added features, with the decisions and games in which each rule held."""
    import numpy as np

    from touchline.learning.advice.printing import format_conditions, format_feature, format_rule

    n_games = n_decisions = 0
    in_decisions, in_games = np.zeros((2, len(ground.rules)), np.int64)
    for games in batches:
        states = [np.concatenate([own.features for own in game.trajectories]) for game in games]
        holds = ground.holds(np.concatenate(states))
        n_games += len(games)
        n_decisions += len(holds)
        in_decisions += holds.sum(axis=0)
        for in_one_game in np.split(holds, np.cumsum([*map(len, states[:-1])], dtype=int)):
            in_games += in_one_game.any(axis=0)
    return {
        "games": n_games,
        "decisions": n_decisions,
        "rules": [
            {
                "label": rule.label,
                "text": format_rule(rule, ground.task),
                "conditions": format_conditions(rule.conditions),
                "preferred": rule.preferred,
                "over": rule.over,
                "beta": rule.beta,
                "fired_decisions": int(in_decisions[i]),
                "fired_games": int(in_games[i]),
            }
            for i, rule in enumerate(ground.rules)
        ],
        "features": [{"name": feature.name, "definition": format_feature(feature)} for feature in ground.features],
    }


def _listing(figures: dict[str, Any]) -> str:
    games, decisions = figures["games"], figures["decisions"]
    heading = f"# {figures['task']}. Ground rules: {len(figures['rules'])}. Added features: {len(figures['features'])}."
    if games:
        heading += f" Sample games played by {figures['policy']}."
    blocks = [heading]
    for rule in figures["rules"]:
        comment = f"# {rule['label'].partition(':')[0]}"
        if fired := rule["fired_decisions"]:
            comment += f" fires in {fired:,} of {decisions:,} decisions ({fired / decisions:.1%})"
            comment += f" and {rule['fired_games']:,} of {games:,} games"
        elif games:
            comment += " never fires in this sample"
        blocks.append(f"{comment}\n{rule['text']}")
    # A feature in brackets is its own definition.
    if named := [feature for feature in figures["features"] if feature["name"] != feature["definition"]]:
        blocks.append("\n".join(f"# {feature['name']} = {feature['definition']}" for feature in named))
    return "\n\n".join(blocks)
