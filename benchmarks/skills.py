"""Each skill by itself, on the embedded server, and what turning the neck and talking gain under a view cone.

    python benchmarks/skills.py [--trials 300] [PART...]

A drill holds the players and the ball in place for a second and a half, so that all can look round, and then lets go.
"""

import argparse
import cmath
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from touchline.agents.perception.belief import ME, OPPONENTS
from touchline.agents.roles.positioning import guarding_spot
from touchline.core.game import Game, Outcome
from touchline.core.policy import AnyPolicy
from touchline.core.records import MAX_TEAM, START
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.rcssserver.embedded.world import move_ball, move_player
from touchline.soccer.physics import GOAL_CENTER
from touchline.soccer.tasks import load_task

VISIONS = ("full", "noisy", "cone")
WARM_UP = 15
FIRST, SECOND, OPPONENT = 0, 1, MAX_TEAM  # slots: two learners, and the first of the other team
Row = tuple[str, list[str]]


def towards(degrees: float) -> complex:
    return cmath.rect(1.0, math.radians(degrees))


def start(arena: EmbeddedMatches, policy: AnyPolicy, seed: int) -> None:
    """Run up to the cycle in which the players hear that the game has begun."""
    arena.begin({arena.setup.role: policy}, seed)
    while arena.worlds["called"][0] != START:
        arena.step(1)


def warm_up(arena: EmbeddedMatches, places: Mapping[int, complex], ball: complex) -> None:
    bodies = arena.worlds["players"]["body"][0]
    for cycle in range(WARM_UP + 1):
        if cycle:
            arena.step(1)
        move_ball(arena.worlds, ball, 0j)
        for slot, place in places.items():
            move_player(arena.worlds, slot, place, bodies[slot], 0j)


def finish(arena: EmbeddedMatches) -> Game:
    game = arena.step(10_000)
    assert game
    return game[arena.setup.role]


def pass_arrives(arena: EmbeddedMatches, seed: int, distance: float, pressure: float) -> float:
    """A pass to a teammate this far off, with a taker this near and 20° to 60° from its line."""
    rng = np.random.default_rng(seed)
    way = towards(rng.uniform(-180, 180))
    passer, taker = -way * distance / 2, way * towards(rng.choice([-1, 1]) * rng.uniform(20, 60)) * pressure
    mind = arena.records[0].minds[FIRST]
    start(arena, lambda _: int(mind.belief.clock == WARM_UP), seed)
    warm_up(arena, {FIRST: passer, SECOND: -passer, OPPONENT: passer + taker}, passer - 0.6 * taker / pressure)
    game = finish(arena)
    return Outcome.RECEIVED in game.outcome[game.action == 1]


def cycles_to_intercept(arena: EmbeddedMatches, seed: int, miss: float) -> float:
    """A ball struck at 2.2 m a cycle from 14 m, on a line that passes this far to one side. A miss counts as 30."""
    rng = np.random.default_rng(seed)
    way = towards(rng.uniform(-180, 180))
    start(arena, "hold", seed)
    warm_up(arena, {FIRST: 0j, SECOND: -15.5 * way, OPPONENT: -28.0 * way}, -14.0 * way)
    move_ball(arena.worlds, -14.0 * way, 2.2 * way * towards(rng.choice([-1, 1]) * math.degrees(math.asin(miss / 14))))
    return min([*(finish(arena).cycle[:1] - WARM_UP), 30])


def seconds_held(arena: EmbeddedMatches, seed: int, takers: int) -> float:
    """`holdBall` against takers who start 3 m away, in any direction."""
    rng = np.random.default_rng(seed)
    places = {OPPONENT + i: 3.0 * towards(rng.uniform(-180, 180)) for i in range(takers)}
    start(arena, "hold", seed)
    warm_up(arena, {FIRST: 0j, SECOND: 8 + 8j, **places}, 0.6 + 0j)
    return (finish(arena).cycles - WARM_UP) / 10


def shot_saved(arena: EmbeddedMatches, seed: int, distance: float, angle: float, astray: float) -> float:
    """A shot at an outer part of the goal, from this far and this far round, with the goalie `astray` to one side."""
    rng = np.random.default_rng(seed)
    way, action = towards(rng.choice([-1, 1]) * angle), arena.setup.task.actions.index("shoot(goalLeft)")
    ball, part = GOAL_CENTER - distance * way, int(rng.integers(2))
    start(arena, lambda _: action + part, seed)
    goalie = guarding_spot(ball, 6.0) + rng.choice([-1j, 1j]) * astray * way
    warm_up(arena, {FIRST: ball - 1.2 * way, SECOND: 15 + 0j, OPPONENT: goalie}, ball)
    return finish(arena).ending != Outcome.SCORED


def drill(label: str, task: str, field: float, seeds: range, trial: Callable[..., float], *settings: float) -> Row:
    arenas = [EmbeddedMatches(load_task(task, field, opponents="basic"), vision) for vision in VISIONS]
    return label, [f"{np.mean([trial(arena, seed, *settings) for seed in seeds]):.2f}" for arena in arenas]


def passing(seeds: range) -> Iterator[Row]:
    for distance in (5, 10, 20, 30):
        for pressure in (10, 4, 2):
            label = f"passes completed: {distance} m, taker at {pressure} m"
            yield drill(label, "keepaway-2v1", 40, seeds, pass_arrives, distance, pressure)


def intercepting(seeds: range) -> Iterator[Row]:
    for miss in (0, 2, 4, 6):
        yield drill(f"cycles to intercept: {miss} m wide", "keepaway-2v1", 66, seeds, cycles_to_intercept, miss)


def holding(seeds: range) -> Iterator[Row]:
    for takers in (1, 2):
        yield drill(f"seconds held: 1 against {takers}", f"keepaway-2v{takers}", 20, seeds, seconds_held, takers)


def saving(seeds: range) -> Iterator[Row]:
    for astray, distance, angle in product((0, 3), (12, 16, 20), (0, 25, 50)):
        label = f"shots saved: {distance} m, {angle}°, goalie {astray} m astray"
        yield drill(label, "breakaway-2v1", 40, seeds, shot_saved, distance, angle, astray)


def belief_errors(vision: str, seeds: range) -> np.ndarray:
    """In every tenth cycle of KeepAway, each player's error in its place, its facing, the ball and the others."""
    arena = EmbeddedMatches(load_task("keepaway-3v2", opponents="basic"), vision)
    world, errors = arena.worlds[0], []
    slots = world.slots[: world.count]
    for seed in seeds:
        start(arena, "hand-coded", seed)
        while not arena.step(9):
            places, bodies, ball = world.players["mover"]["pos"][slots], world.players["body"][slots], world.ball.pos
            if arena.step(1):  # in which the players sense what was just noted
                break
            for i, belief in enumerate(arena.records[0].minds["belief"][: len(arena.setup.seats())]):
                ours, tracks, others = (slots < MAX_TEAM) == (slots[i] < MAX_TEAM), belief["tracks"]["pos"], []
                for truth, first in ((places[ours & (slots != slots[i])], ME + 1), (places[~ours], OPPONENTS)):
                    gaps = abs(truth[:, None] - tracks[first : first + len(truth)])
                    others.extend(gaps[linear_sum_assignment(gaps)])
                facing = abs((belief["body"] - bodies[i] + 180) % 360 - 180)
                errors.append(
                    (abs(belief["pos"] - places[i]), facing, abs(belief["ball"]["pos"] - ball), np.mean(others))
                )
    return np.array(errors)


def sensing(seeds: range) -> Iterator[Row]:
    errors = [belief_errors(vision, seeds[: len(seeds) // 3 + 1]) for vision in VISIONS]
    for column, name in enumerate(("own place, m", "own facing, °", "the ball, m", "other players, m")):
        cells = [f"{e[:, column].mean():.2f} ({np.percentile(e[:, column], 95):.2f})" for e in errors]
        yield f"mean error (95th centile): {name}", cells


def handicapped_score(task: str, seeds: range, team: slice, field: str | None) -> str:
    """`hand-coded` with the cone, while the server wipes this field of one team's players after each cycle."""
    arena, scores = EmbeddedMatches(load_task(task, opponents="basic"), "cone"), []
    wiped = arena.worlds["players"][field][0, team] if field else np.zeros(0)
    for seed in seeds:
        arena.begin({arena.setup.role: "hand-coded"}, seed)
        while arena.step() is None:
            wiped[...] = 0
        scores.append(arena.result().score)
    return f"{np.mean(scores):.2f} ± {np.std(scores) / math.sqrt(len(scores)):.2f}"


def looking(seeds: range) -> Iterator[Row]:
    yield "hand-coded with the cone", ["as it is", "necks fixed", "no talking"]
    seeds = range(seeds.start, seeds.start + 3 * len(seeds))
    for task in ("keepaway-3v2", "movedownfield-3v2", "breakaway-3v2"):
        whole = handicapped_score(task, seeds, slice(0), None)
        for role, team in zip(load_task(task).roles, (slice(MAX_TEAM), slice(MAX_TEAM, None)), strict=False):
            yield f"{task}: {role}", [whole, *(handicapped_score(task, seeds, team, f) for f in ("neck", "said"))]


def main() -> None:
    parts = {part.__name__: part for part in (sensing, passing, intercepting, holding, saving, looking)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART", help=", ".join(parts))
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(" " * 46 + "".join(f"{vision:>14}" for vision in VISIONS))
    for part in arguments.parts:
        for label, cells in parts[part](game_seeds(Purpose.TESTING, arguments.seed, arguments.trials)):
            print(f"{label:46}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
