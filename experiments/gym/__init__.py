"""Our tasks as Gymnasium and PettingZoo environments. Importing this registers the Gymnasium ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from touchline.experiments.gym.parallel import SoccerBatchedEnv, SoccerParallelEnv

_HERE, _DOMAINS = "touchline.experiments.gym", "touchline.experiments.domains"

for _name, _axes in (("MountainCar2D-v0", 1), ("MountainCar3D-v0", 2)):
    gymnasium.register(_name, f"{_DOMAINS}.mountain_car:MountainCar", max_episode_steps=5000, kwargs={"axes": _axes})
gymnasium.register("Rooms-v0", f"{_DOMAINS}.rooms:Rooms", max_episode_steps=1000)

for _name in ("KeepAway", "MoveDownfield", "BreakAway", "HalfFieldOffense", "Soccer"):
    for _version, _opponents in enumerate(("basic", "varied")):
        gymnasium.register(
            f"{_name}-v{_version}",
            f"{_HERE}.soccer:{'SoccerEnv' if _name == 'Soccer' else _name}",
            vector_entry_point=f"{_HERE}.vector:{_name}",
            kwargs={"opponents": _opponents},
        )


def parallel_env(
    task: str,
    roles: str | Sequence[str] = "all",
    observation: str = "features",
    actions: str = "skills",
    **options: Any,
) -> "SoccerParallelEnv":
    """A PettingZoo environment, with an agent for each player of these roles. The others are our players.

    The options are those of `EnvOptions`.
    """
    from touchline.experiments.gym.parallel import SoccerParallelEnv

    return SoccerParallelEnv(task, roles=roles, observation=observation, actions=actions, **options)


def batched_env(task: str, num_envs: int, **options: Any) -> "SoccerBatchedEnv":
    """So many games of a `parallel_env`, stepped in one call on all cores. Each value gains a row for each game."""
    from touchline.experiments.gym.parallel import SoccerBatchedEnv

    return SoccerBatchedEnv(task, num_envs, **options)
