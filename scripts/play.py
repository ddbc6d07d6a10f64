"""`touchline play`: measure, watch or record a policy."""

from touchline.core.plugins import blaming
from touchline.core.values import read_pairs
from touchline.scripts import options
from touchline.scripts.output import notify, print_result

# Games between reports of progress, on each live server and in this process, where threads share them.
_LIVE_GAMES, _EMBEDDED_GAMES = 25, 500


def play(
    task: options.TaskName,
    policy: options.PolicyName,
    games: options.Games = 100,
    seed: options.Seed = 0,
    role: options.Role = None,
    opponents: options.Opponents = None,
    field: options.Field = None,
    physics: options.Physics = None,
    vision: options.Vision = "noisy",
    server: options.ServerName = "embedded",
    servers: options.Servers = 1,
    threads: options.Threads = None,
    image: options.Image = None,
    listen: options.Listen = None,
    watch: options.Watch = False,
    record: options.Record = None,
    as_json: options.Json = False,
) -> None:
    """Score, watch or record a fixed or a trained policy."""
    from dataclasses import asdict

    from touchline.experiments.arenas import ArenaOptions, open_arena
    from touchline.experiments.arenas.evaluation import evaluate
    from touchline.experiments.arenas.seeds import Purpose, game_seeds
    from touchline.experiments.domains import heading, load_domain
    from touchline.experiments.run.physics import in_force
    from touchline.experiments.run.policies import advice_by_role, fitted_to, load_policy, note_opponents
    from touchline.scripts.progress import GameProgress

    changed = read_pairs(physics, "--set", "ball_decay=0.9")
    setup = fitted_to(policy, load_domain(task, field, physics=changed, role=role, opponents=opponents))
    player = load_policy(policy, setup, notify, vision)
    note_opponents(policy, setup, notify)
    where = ArenaOptions(
        server=server,
        vision=vision,
        image=image,
        servers=servers,
        watch=watch,
        record=record,
        listen=listen,
        threads=threads,
    )
    if physics:
        in_force(setup, where)  # a running server must have them already
    advice = advice_by_role(policy, setup) if record else None
    with open_arena(setup, where, notify, advice) as arena, GameProgress(games, window=games) as progress:
        step = where.games_at_a_time(_EMBEDDED_GAMES if where.is_in_process else servers * _LIVE_GAMES)
        with blaming(policy):
            result = evaluate(arena, player, game_seeds(Purpose.TESTING, seed, games), step=step, watcher=progress)

    error = "" if result.score_se is None else f" ± {result.score_se:.3f}"
    print_result(
        f"{policy} on {heading(setup)}: {result.score_mean:.3f}{error} {setup.task.score_name} "
        f"(games: {games}, cycles: {result.cycles}, missed: {result.missed_cycles}, seconds: {result.seconds:.2f})",
        {"task": setup.task.name, "policy": policy, **asdict(result)},
        as_json=as_json,
    )
