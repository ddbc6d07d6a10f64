"""Gymnasium, both ways: our tasks as environments, and any environment as a task. Importing this registers ours."""

import gymnasium

_HERE, _DOMAINS = "touchline.experiments.gym", "touchline.experiments.domains"

for _name, _axes in (("MountainCar2D-v0", 1), ("MountainCar3D-v0", 2)):
    gymnasium.register(_name, f"{_DOMAINS}.mountain_car:MountainCar", max_episode_steps=5000, kwargs={"axes": _axes})
gymnasium.register("Rooms-v0", f"{_DOMAINS}.rooms:Rooms", max_episode_steps=1000)

for _name in ("KeepAway", "MoveDownfield", "BreakAway"):
    gymnasium.register(f"{_name}-v0", f"{_HERE}.soccer:{_name}", vector_entry_point=f"{_HERE}.vector:{_name}")
gymnasium.register("Soccer-v0", f"{_HERE}.soccer:SoccerEnv", vector_entry_point=f"{_HERE}.vector:Soccer")
