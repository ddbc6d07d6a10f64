"""Half Field Offense: what the default learner reaches, on both servers, and against helios-base's defence.

    python benchmarks/half_field.py [--games 5000] [--seeds 4] [--official 150] [--helios 100] [--runs DIR] [TASK...]

Each figure is goals a game, with its 95% interval: over the runs for `learned`, and otherwise over the games. The first
run's policy meets our defence on the official server. The runs share the games against helios-base, in which both teams
get the true state. A count of 0 leaves a part out; see peers.py for what must be installed.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import fmean

import peers
from levels import FIRST_SEED, options, testing_seeds, trained
from scipy import stats

from touchline.core.policy import AnyPolicy, Arena
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.live.joining import compile_live
from touchline.experiments.arenas.live.team import Team
from touchline.experiments.arenas.match import Result
from touchline.rcssserver.native import start_native
from touchline.soccer.tasks import Setup, load_task

TESTS = 2000  # games for each policy on the embedded server
FIRST_FORWARD = 7  # the original gives its attackers the shirts 11, 7, 8, 9 and 10, in that order


def scores(arena: Arena, policy: AnyPolicy, seeds: range) -> list[float]:
    return [game.score for game in arena.play(policy, seeds)]


def against_helios(setup: Setup, policy: AnyPolicy | None, games: int, seed: int = FIRST_SEED) -> list[float]:
    """Our attackers with this policy, or with None helios-base's own, on the official server."""
    attackers, results = setup.spec.learners, list[Result]()
    role = None if policy is None else "attackers"
    team = Team(setup, role, lambda _: None, policy or "", refereed=True, seed=seed, report=results.append)
    compile_live(setup)
    server_options = setup.server_options("full") | {"coach": "true", "synch_mode": "true"}
    with ThreadPoolExecutor() as pool, ExitStack() as stack, start_native(server_options) as server:
        if policy is None:
            peers.skip_shirts(server, "attackers", FIRST_FORWARD - 1)
            peers.field(stack, server, "helios", "attackers", attackers - 1)
            peers.skip_shirts(server, "attackers", 12 - FIRST_FORWARD - attackers)
            peers.field(stack, server, "helios", "attackers", 1)
        playing = pool.submit(team.play, server, games)
        while peers.glance(server).players < attackers:  # The first team to join plays on the left.
            if playing.done():
                playing.result()
        peers.field(stack, server, "helios", "defenders", setup.spec.opponents, goalie=True)
        playing.result()
    return [result.score for result in results]


def show(label: str, goals: list[float]) -> None:
    low, high = stats.binomtest(int(sum(goals)), len(goals)).proportion_ci(method="wilson")
    print(f"  {label:44}{sum(goals) / len(goals):6.3f}  ({low:.3f} to {high:.3f})", flush=True)


def show_runs(label: str, runs: list[list[float]]) -> None:
    if len(runs) == 1:
        return show(label, runs[0])
    means = [fmean(run) for run in runs]
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    each = " ".join(f"{mean:.3f}" for mean in means)
    print(f"  {label:44}{fmean(means):6.3f}  ({max(low, 0):.3f} to {min(high, 1):.3f})  each run: {each}", flush=True)


def main() -> None:
    parser = options(__doc__, ("hfo-1v1", "hfo-2v2", "hfo-4v5"))
    parser.set_defaults(games=5000)
    parser.add_argument("--seeds", type=int, default=4, help="runs for each task")
    parser.add_argument("--official", type=int, default=150, help="games against our defence on the official server")
    parser.add_argument("--helios", type=int, default=100, help="games for each attack against helios-base")
    arguments = parser.parse_args()
    seeds = testing_seeds(TESTS + arguments.official)
    for name in arguments.tasks:
        setup, policies = load_task(name, opponents="varied"), list[AnyPolicy]()
        arena = EmbeddedArena(setup, threads=1)
        print(name)
        for fixed in ("random", "hand-coded", "tuned"):
            show(fixed, scores(arena, fixed, seeds[:TESTS]))
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds):
            with trained(setup, arguments, seed) as run:
                policies.append(run.model().policy())
        runs = [scores(arena, policy, seeds[:TESTS]) for policy in policies]
        show_runs("learned", runs)
        show("the first run", runs[0])
        if arguments.official:
            with open_arena(setup, ArenaOptions("native"), print) as official:
                show("the first run, on the official server", scores(official, policies[0], seeds[TESTS:]))
        if arguments.helios:
            share = max(arguments.helios // len(policies), 1)
            runs = [against_helios(setup, policy, share, seed) for seed, policy in enumerate(policies, FIRST_SEED)]
            show_runs("learned, against helios-base", runs)
            for attack in ("hand-coded", None):
                show(f"{attack or 'helios-base'}, against helios-base", against_helios(setup, attack, arguments.helios))


if __name__ == "__main__":
    main()
