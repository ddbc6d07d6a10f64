"""The caller's agents: which players they are, and what each observes and may do."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from touchline.core.errors import InputError
from touchline.core.records import Record
from touchline.core.task import Feature
from touchline.experiments.arenas.driver import CALLER
from touchline.experiments.arenas.match import COMMANDER, Policies
from touchline.experiments.gym.commands import COMMAND_NAMES
from touchline.experiments.gym.observations import FEATURES, OBSERVATIONS, columns
from touchline.experiments.gym.options import EnvOptions
from touchline.soccer.tasks import Seat, Setup
from touchline.soccer.tasks import rules as r


def box(features: Sequence[Feature], dtype: Any = np.float32) -> Box:
    low, high = np.array([(feature.low, feature.high) for feature in features], dtype).T
    return Box(low, high, dtype=dtype)


class CallersAgent:
    """One player, in one role or in both that a learner has. Its features and skills are those of each in turn.

    If it `follows_ball`, it stands for whichever of the learners has to decide.
    """

    def __init__(self, setup: Setup, options: EnvOptions, seat: Seat, roles: list[str], follows_ball: bool) -> None:
        self.name, self.seat, self.roles, self.follows_ball = f"{seat.role}_{seat.shirt}", seat, roles, follows_ball
        self._tasks = [setup.task_of(role) for role in roles]
        self._sides = [int(setup.ground(role).role.duty != r.ON_BALL) for role in roles]
        prefixes = ["", f"{roles[-1]}:"][: len(roles)]
        kind, self.is_commanded = OBSERVATIONS.index(options.observation), options.actions == "commands"
        if kind == FEATURES:
            self.features = [
                Feature(prefix + feature.name, feature.low, feature.high)
                for prefix, task in zip(prefixes, self._tasks, strict=True)
                for feature in task.features
            ]
        else:
            self.features = columns(kind, setup, seat)
        self.feature_names = tuple(feature.name for feature in self.features)
        self.observation_space = box(self.features, np.float64 if kind == FEATURES else np.float32)
        skills = tuple(action for task in self._tasks for action in task.actions)
        self.action_names = COMMAND_NAMES if self.is_commanded else skills
        self.action_space = Box(-1, 1, (len(COMMAND_NAMES),)) if self.is_commanded else Discrete(len(skills))
        # A row for each value of an AGENT's `due`. With nothing to decide it has the first skill, so as to have one.
        owners = np.repeat(self._sides, [len(task.actions) for task in self._tasks])
        self.masks = np.array([owners == 0, owners == 1, np.arange(len(skills)) == 0], np.int8)

    def write(self, record: Record) -> None:
        """Fill in a blank AGENT record."""
        record.seat, record.follows_ball, record.width = self.seat.number, self.follows_ball, len(self.features)
        record.has_role[self._sides] = True
        if len(self.roles) > 1:
            record.first_feature[1], record.first_action[1] = len(self._tasks[0].features), len(self._tasks[0].actions)

    def seatings(self) -> Policies:
        if self.is_commanded:
            return {self.name: COMMANDER}
        return {role if self.follows_ball else f"{role}_{self.seat.shirt}": CALLER for role in self.roles}


def find_agents(setup: Setup, options: EnvOptions, only_one: bool) -> list[CallersAgent]:
    """An agent for each player of the caller's roles. The `only_one` is the team with the ball, or else the first."""
    places = [(role, seat) for role in setup.deciding_roles for seat in setup.seats(role)]
    named = {role: [place for place in places if place[0] == role] for role in setup.deciding_roles}
    named |= {f"{role}_{seat.shirt}": [(role, seat)] for role, seat in places} | ({} if only_one else {"all": places})
    given = setup.role if options.roles is None else options.roles
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    names = [name.strip() for part in parts for name in str(part).split("+")]
    for name in names or [""]:
        if name not in named:
            raise InputError(f"{setup.name} has no role or seat {name!r}. Choose from {', '.join(named)}.")
    if only_one and len(names) > 1:
        raise InputError(f"A Gymnasium environment has one role. For {' and '.join(names)}, use parallel_env.")
    follows_ball = only_one and names == [setup.role] and options.actions == "skills"
    chosen = [place for name in names for place in named[name]][: 1 if only_one and not follows_ball else None]
    seats = [seat for seat in setup.seats() if any(seat == other for _, other in chosen)]
    if options.actions == "commands":
        for seat in seats:
            if seat.role == setup.role and (setup.role, seat) not in chosen:
                raise InputError(f"Commands move a player both with the ball and without. Give the role {setup.role}.")
        chosen = [place for place in places if place[1] in seats]
    for name in options.policies or ():
        if name in named and all(place in chosen for place in named[name]):
            raise InputError(f"You choose for {name} yourself, so leave it out of policies.")
    return [
        CallersAgent(setup, options, seat, [role for role in named if (role, seat) in chosen], follows_ball)
        for seat in seats[: 1 if only_one else None]
    ]
