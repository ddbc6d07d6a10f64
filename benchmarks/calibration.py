"""Whether each task is worth learning: no constant action or simple trick nears a trained policy, and passes matter.

python benchmarks/calibration.py [--games 3000] [--tests 1000] [--runs DIR] [TASK...]
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from levels import TASKS, options, testing_seeds, trained, with_error

from touchline.core.policy import AnyPolicy, Policy
from touchline.core.task import Task
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.evaluation import evaluate
from touchline.learning.functions.linear import Model
from touchline.soccer.tasks import load_task

PARTS = ("goalLeft", "goalRight", "goalCenter")


def solo_run(task: Task, distance: float, sidestep: str | None, opening: float) -> Policy:
    """Dribble to within `distance` of the goal, `sidestep` until some part of it is this open, and shoot at that."""
    names = [feature.name for feature in task.features]
    to_goal = names.index("distBetween(a0, goalCenter)")
    angles = [names.index(f"angleDefinedBy({part}, a0, goalie)") for part in PARTS]

    def policy(features: np.ndarray) -> int:
        if features[to_goal] > distance:
            return task.actions.index("moveAhead")
        if sidestep and features[angles].max() < opening:
            return task.actions.index(sidestep)
        return task.actions.index(f"shoot({PARTS[features[angles].argmax()]})")

    return policy


def without_passes(task: Task, model: Model) -> Policy:
    allowed = np.array([not action.startswith("pass") for action in task.actions])
    return lambda features: int(np.where(allowed, model.q_values(features[None])[0], -np.inf).argmax())


def tricks(task: Task) -> Iterator[dict[str, AnyPolicy]]:
    """Families of tricks, of which only the best is reported."""
    if "shoot(goalCenter)" in task.actions:
        yield {f"dribble to {d} m, shoot": solo_run(task, d, None, 0) for d in range(4, 25)}
        yield {
            f"dribble to {d} m, {move} to {opening}°, shoot": solo_run(task, d, move, opening)
            for d, move, opening in product(range(10, 19, 2), ("moveLeft", "moveRight"), (20, 25, 30, 40))
        }


def main() -> None:
    parser = options(__doc__, (*TASKS, "breakaway-2v1"))
    parser.add_argument("--tests", type=int, default=1000, help="games for each policy")
    parser.set_defaults(games=3000)
    arguments = parser.parse_args()
    for name in arguments.tasks:
        setup = load_task(name, opponents="basic")
        task, arena = setup.task, EmbeddedArena(setup)
        with trained(setup, arguments) as run:
            model = run.model()
        rows: list[dict[str, AnyPolicy]] = [
            *({f"always {action}": lambda _, i=i: i} for i, action in enumerate(task.actions)),
            *({policy: policy} for policy in ("random", "hand-coded")),
            *tricks(task),
            {"trained": model.policy()},
            {"trained, passes masked": without_passes(task, model)},
        ]
        print(f"{name}: {task.score_name}")
        for row in rows:
            results = {label: evaluate(arena, policy, testing_seeds(arguments.tests)) for label, policy in row.items()}
            best = max(results, key=lambda label: results[label].score_mean)
            print(f"  {best:44}{with_error(results[best]):>16}", flush=True)


if __name__ == "__main__":
    main()
