"""Whether policies score the same on the embedded server as on the official one: within 5% or three standard errors.

    python benchmarks/agreement.py [--tests 500] [--games 1000] [--runs DIR] [TASK...]

The trained policy learned on the embedded server. Needs `rcssserver` on PATH, and exits with 1 on any disagreement.
"""

import math
import sys

from levels import TASKS, options, testing_seeds, trained, with_error

from touchline.core.policy import AnyPolicy
from touchline.experiments.arenas import ArenaOptions, open_arena
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.evaluation import evaluate
from touchline.soccer.tasks import load_task

EMBEDDED_SHARE = 10  # games for each one on the official server, since they cost next to nothing


def main() -> None:
    parser = options(__doc__, TASKS)
    parser.add_argument("--tests", type=int, default=500, help="games for each policy on the official server")
    parser.add_argument("--vision", default="noisy", help="of the test games")
    arguments = parser.parse_args()
    # No start is used on both, so that the two samples are independent.
    seeds, all_agree = testing_seeds((1 + EMBEDDED_SHARE) * arguments.tests), True
    print(f"{'task':19}{'policy':11}{'embedded':>16}{'official':>16}{'gap':>8}{'in s.e.':>8}{'missed':>7}  verdict")
    for name in arguments.tasks:
        setup = load_task(name, opponents="basic")
        with trained(setup, arguments) as run:
            policies: dict[str, AnyPolicy] = {"random": "random", "hand-coded": "hand-coded"}
            policies["trained"] = run.model().policy()
        with open_arena(setup, ArenaOptions("native", arguments.vision), print) as official:
            for label, policy in policies.items():
                theirs = evaluate(official, policy, seeds[: arguments.tests])
                ours = evaluate(EmbeddedArena(setup, arguments.vision), policy, seeds[arguments.tests :])
                gap = ours.score_mean - theirs.score_mean
                share = gap / (abs(theirs.score_mean) or math.nan)
                errors = gap / (math.hypot(ours.score_se or 0, theirs.score_se or 0) or math.nan)
                agree = gap == 0 or abs(share) <= 0.05 or abs(errors) <= 3
                all_agree &= agree
                print(
                    f"{name:19}{label:11}{with_error(ours):>16}{with_error(theirs):>16}{share:+8.1%}{errors:+8.1f}"
                    f"{theirs.missed_cycles:7}  {'agree' if agree else 'DIFFER'}",
                    flush=True,
                )
    sys.exit(not all_agree)


if __name__ == "__main__":
    main()
