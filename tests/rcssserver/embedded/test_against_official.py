"""Fresh random commands, sent to the official server and to ours side by side, with no noise.

Angles have six decimals, since at an exact half degree the last bit decides which way a sight rounds.
FIDELITY_SEED and FIDELITY_SEQUENCES choose other and more sequences, and `pytest -s` prints the figures.
"""

import cmath
import math
import os
import random
import re
from collections import Counter

import pytest

from touchline.protocol.logs import read_log
from touchline.rcssserver.embedded.udp import start_embedded
from touchline.rcssserver.native import start_native
from touchline.soccer.params import make_params

QUIET = {"synch_mode": "true", "coach": "true", "fullstate_l": "true", "fullstate_r": "true"} | dict.fromkeys(
    ("player_rand", "ball_rand", "kick_rand"), "0"
)
# A tackle then reaches the ball anywhere in a rectangle, and nowhere else. Near its edge nobody tries one.
QUIET |= dict.fromkeys(("tackle_exponent", "foul_exponent"), "1000")
# Every other option of the physics and of sight, away from its default.
UNUSUAL = dict(
    pair.split("=")
    for pair in """
        ball_accel_max=2 ball_decay=0.9 ball_size=0.1 ball_speed_max=2.5 back_dash_rate=0.6 catch_ban_cycle=3
        catchable_area_l=1.5 catchable_area_w=0.8 dash_angle_step=45 dash_power_rate=0.007 effort_dec=0.01
        effort_dec_thr=0.4 effort_inc=0.02 effort_inc_thr=0.5 effort_init=0.9 effort_min=0.5 extra_stamina=20
        inertia_moment=3 kick_power_rate=0.03 kickable_margin=0.9 player_accel_max=0.6 player_decay=0.5
        player_size=0.35 player_speed_max=0.9 quantize_step=0.05 quantize_step_l=0.02 recover_dec=0.004
        recover_dec_thr=0.2 recover_min=0.6 side_dash_rate=0.5 stamina_capacity=5000 stamina_inc_max=30
        stamina_max=4000 visible_angle=75 visible_distance=4 max_back_tackle_power=30 max_tackle_power=80
        tackle_back_dist=0.7 tackle_cycles=4 tackle_dist=1.6 tackle_power_rate=0.02 tackle_width=0.9
    """.split()  # noqa: SIM905
)
NAMES = ("l1", "l2", "r1", "r2")
POSTS = [complex(x, y) for x in (-52.44, 52.44) for y in (-7.07, 7.07)]
# How many cycles each kind of sequence lasts.
KINDS = {"scramble": 100, "post": 30, "catch": 20, "marathon": 300}


def point(state, name):
    return complex(*state[name][:2])


def bearing(state, name, target):
    return (math.degrees(cmath.phase(target - point(state, name))) - state[name][4] + 180) % 360 - 180


def placements(rng, kind, post):
    centre = (
        post - math.copysign(3, post.real) if kind == "post" else complex(rng.uniform(-48, 48), rng.uniform(-38, 38))
    )
    spots = [centre + cmath.rect(rng.uniform(0, 2.4), rng.uniform(0, math.tau)) for _ in range(len(NAMES) + 1)]
    aim = (post if kind == "post" else spots[NAMES.index("r1")]) - spots[-1]
    shot = cmath.rect(rng.uniform(0, 2.9), cmath.phase(aim) + rng.gauss(0, 0.03))
    yield f"(move (ball) {spots[-1].real:.3f} {spots[-1].imag:.3f} 0 {shot.real:.3f} {shot.imag:.3f})"
    for name, spot in zip(NAMES, spots, strict=False):
        team = "Left" if name[0] == "l" else "Right"
        yield f"(move (player {team} {name[1]}) {spot.real:.3f} {spot.imag:.3f} {rng.uniform(-180, 180):.6f} 0 0)"
    yield "(recover)"


def is_sure_of_a_tackle(state, name, params):
    ball = (point(state, "ball") - point(state, name)) / cmath.rect(1, math.radians(state[name][4]))
    edges = (0, params["tackle_dist"], -params["tackle_back_dist"])
    return min(abs(abs(ball.imag) - params["tackle_width"]), *(abs(ball.real - edge) for edge in edges)) > 0.05


def command(rng, kind, post, state, name, params):
    """Mostly aimed at the ball or the post, so that things happen; arguments stray beyond their limits."""
    ball = point(state, "ball")
    near, to_ball = abs(ball - point(state, name)) < 1.3, bearing(state, name, ball)
    target = bearing(state, name, post if kind == "post" and rng.random() < 0.7 else ball)
    draw = rng.random()
    if kind == "marathon" and draw < 0.93:
        body = f"(dash {rng.uniform(95, 130):.6f} {rng.uniform(-200, 200):.6f})"
    elif kind == "catch" and name == "r1" and near and draw < 0.7:
        body = f"(catch {to_ball + rng.gauss(0, 25):.6f})"
    elif kind == "scramble" and draw > 0.95 and is_sure_of_a_tackle(state, name, params):
        body = f"(tackle {rng.uniform(-200, 200):.6f}{rng.choice(['', ' on', ' off'])})"
    elif near and draw < 0.4:
        body = f"(kick {rng.uniform(-40, 120) * rng.random():.6f} {target + rng.gauss(0, 3):.6f})"
    elif draw < 0.8:
        body = f"(dash {rng.uniform(-10, 120):.6f} {target + rng.gauss(0, 20):.6f})"
    else:
        body = rng.choice([f"(turn {rng.uniform(-200, 200):.6f})", f"(turn {target:.6f})", "(move 1 2)", ""])
    neck = f"(turn_neck {rng.uniform(-200, 200):.6f})" * (rng.random() < 0.2)
    # A goalie faces the ball that it catches. With its neck turned fully, that is the very edge of a wide view.
    view = rng.choice(["narrow", "normal", "normal" if name == "r1" else "wide"])
    return body + neck + f"(change_view {view})" * (rng.random() < 0.1)


def knife_edge(official, before, params):
    """Two events where the official server compares a distance with itself, so that its last bit picks the outcome.

    A goalie lands exactly against the ball that it catches, and may or may not collide with it. Whatever a collision
    has shoved into a post is put exactly on its edge, and may or may not go 1% farther, and bounce.
    """
    if official.told("r1", "hear"):
        return "catches"
    for name in before:
        gap = min(abs(point(before, name) - post) for post in POSTS)
        if gap < 0.06 + params["ball_size" if name == "ball" else "player_size"] + 1e-4:
            return "starts inside a post"
    return None


def apart(ours, official):
    return any(ours[name][:4] != pytest.approx(official[name][:4], rel=1e-5, abs=1e-9) for name in official)


@pytest.mark.needs("rcssserver")
@pytest.mark.parametrize("options", [{}, UNUSUAL], ids=["default", "unusual"])
def test_random_commands_give_the_same_game_on_both_servers(stack, embedded, pitch, same_sight, options):
    servers = embedded(QUIET | options), stack.enter_context(start_native(QUIET | options))
    params = make_params(options)
    ours, official = both = [pitch(server, NAMES) for server in servers]
    for side in both:  # Bring the sights into phase.
        side.step(**dict.fromkeys(NAMES, "(change_view narrow)"))
    rng = random.Random(int(os.environ.get("FIDELITY_SEED", 1)))
    count, worst = Counter(), Counter()
    for sequence in range(int(os.environ.get("FIDELITY_SEQUENCES", 24))):
        kind, post = list(KINDS)[sequence % len(KINDS)], rng.choice(POSTS)
        parking = [
            f"(move (player {team} {n}) {n * 5} {y} 0 0 0)" for team, y in (("Left", 45), ("Right", 50)) for n in (1, 2)
        ]
        orders = [*parking, *placements(rng, kind, post)]
        for side in both:
            side.order(*orders)
            side.step()
        for cycle in range(KINDS[kind]):
            before = official.state()
            commands = {name: command(rng, kind, post, before, name, params) for name in NAMES}
            is_down = {name: "(tackle (expires 0)" not in official.told(name, "sense_body") for name in NAMES}
            if "catch" in commands["r1"]:
                # A catch moves things at once, and the official server runs commands in a random order. Dashes wait.
                commands = dict.fromkeys(NAMES, "(dash 60)") | {"r1": commands["r1"]}
            for side in both:
                if kind == "scramble" and cycle % 10 == 9:  # Bring the ball back among them.
                    side.order(f"(move (ball) {before['l1'][0] + 0.6:.3f} {before['l1'][1]:.3f})")
                side.step(**commands)
            where = f"sequence {sequence} ({kind}), cycle {cycle}: {commands} from {before}"
            assert (ours.told("r1", "hear") is None) == (official.told("r1", "hear") is None), where
            if event := knife_edge(official, before, params):
                count[event] += 1
                if apart(ours.state(), official.state()):
                    count[f"{event} that went the other way and ended a sequence"] += 1
                    break
            compare_states(ours.state(), official.state(), worst, where)
            compare_senses(ours, official, same_sight, count, where)
            count["cycles"] += 1
            count["commands from the ground"] += sum(is_down[n] and bool(commands[n]) for n in NAMES)
            count["exhausted dashes"] += sum(before[n][6] < 45 and "dash" in commands[n] for n in NAMES)
    print(dict(count), dict(worst), sep="\n")
    for event in (
        "catches",
        "kicks",
        "tackles",
        "commands from the ground",
        "exhausted dashes",
        "hit (ball)",
        "hit (player)",
        "hit (post)",
    ):
        assert count[event], f"no sequence had {event}"
    for event in ("catches", "starts inside a post"):
        assert count[f"{event} that went the other way and ended a sequence"] < count[event]


@pytest.mark.needs("rcssserver")
def test_before_kick_off_players_move_and_turn_but_do_not_run_or_kick(stack, embedded, pitch):
    both = [pitch(server, NAMES) for server in (embedded(QUIET), stack.enter_context(start_native(QUIET)))]
    for side in both:
        side.order("(change_mode before_kick_off)", "(move (ball) -5 0 0 1 0)", "(move (player Left 2) -9 9 0 1 1)")
    for commands in (
        {"l1": "(move -5.2 0.1)", "l2": "(dash 100)", "r1": "(turn 50)(turn_neck 20)", "r2": "(move -20 7)"},
        {"l1": "(kick 100 0)", "l2": "(turn 40)", "r1": "(catch 0)"},
    ):
        for side in both:
            side.step(**commands)
        compare_states(both[0].state(), both[1].state(), Counter(), commands)
        for name in NAMES:
            assert len({re.search(r"\(count [^)]*", side.told(name, "fullstate"))[0] for side in both}) == 1


@pytest.mark.needs("rcssserver")
def test_tackles_that_succeed_fail_and_fall_short_are_logged_alike(pitch, tmp_path):
    logged = []
    for folder, start in ((tmp_path / "ours", start_embedded), (tmp_path / "official", start_native)):
        with start(QUIET | {"foul_exponent": "1e-12"}, log_dir=folder) as server:  # so that a foul always fails
            game = pitch(server, NAMES)
            game.order("(move (player Left 1) -1 0 0)", "(move (player Right 1) 0 0.9 -90)", "(move (ball) 0 0)")
            game.step(l1="(tackle 0 on)", l2="(tackle 0)", r1="(tackle 0)")
            for _ in range(12):
                game.step(l2="(tackle 0)")
        players = read_log(next(folder.glob("*.rcg"))).players[:14]
        logged.append([players["state"].tolist(), players["counts"].tolist()])
        assert (players["state"][5, [0, 1, 11]] >> 12).tolist() == [3, 2, 1]
    assert logged[0] == logged[1]


@pytest.mark.needs("rcssserver")
def test_the_official_tackle_has_the_chance_and_the_noise_of_ours(stack, pitch):
    """`test_noise.py` holds ours to the same figures. The official server cannot be seeded, so the margins are wide."""
    options = QUIET | {"tackle_exponent": "6", "tackle_cycles": "1", "kick_rand": "0.1"}
    game, pushes = pitch(stack.enter_context(start_native(options)), ["l1"]), []
    game.order("(move (ball) 9 9)", "(move (player Left 1) 0 0 0)")
    for _ in range(1000):
        game.order("(move (ball) 1.6 1)")
        game.step(l1="(tackle 90)")
        if vel := complex(*game.state()["ball"][2:]):
            pushes.append(vel / 0.94)
    assert len(pushes) / 1000 == pytest.approx(0.476, abs=0.1)  # six standard errors
    assert 0.95 < max(abs(push - 1.22998j) for push in pushes) / 0.24757 < 1.001


def compare_states(ours, official, worst, where):
    for name, theirs in official.items():
        gaps = [a - b for a, b in zip(ours[name], theirs, strict=True)]
        errors = {"position": math.hypot(*gaps[:2]), "velocity": math.hypot(*gaps[2:4])}
        if name != "ball":
            errors["angle"] = max(abs((gap + 180) % 360 - 180) for gap in gaps[4:6])
            errors["stamina"] = max(abs(gap) / max(value, 1) for gap, value in zip(gaps[6:], theirs[6:], strict=True))
        for quantity, error in errors.items():
            worst[quantity] = max(worst[quantity], error)
            limit = {"position": 1e-3, "velocity": 1e-3, "angle": 0.01, "stamina": 2e-5}[quantity]
            assert error < limit, f"{name}'s {quantity} is {ours[name]}, not {theirs}, in {where}"


def compare_senses(ours, official, same_sight, count, where):
    for name in NAMES:
        mine, theirs = (side.told(name, "sense_body") for side in (ours, official))
        for part in (
            "view_mode",
            "kick",
            "dash",
            "turn",
            "turn_neck",
            "catch",
            "move",
            "change_view",
            r"tackle \S+ \S+",
        ):
            pattern = rf"\({part} [^)]*\)"
            assert re.search(pattern, mine)[0] == re.search(pattern, theirs)[0], where
        if not official.told("r1", "hear"):
            assert mine[mine.index("(collision") :] == theirs[theirs.index("(collision") :], where
        count.update(f"hit {thing}" for thing in ("(ball)", "(player)", "(post)") if thing in theirs)
        mine, theirs = (side.told(name, "see") for side in (ours, official))
        assert (mine is None) == (theirs is None), where
        if theirs:
            count["sights"] += 1
            assert same_sight(mine, theirs), f"{mine} is not {theirs} in {where}"
    for event, pattern in (("kicks", r"\(kick (\d+)"), ("tackles", r"\(tackle \S+ \S+ \(count (\d+)")):
        count[event] = sum(int(re.search(pattern, official.told(name, "sense_body"))[1]) for name in NAMES)
