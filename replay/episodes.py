"""Find the games of a task in a log, and end each by the task's own referee."""

import numpy as np
from numpy.typing import NDArray

from touchline.core.errors import InputError
from touchline.core.game import GOING_ON, Outcome
from touchline.core.kernel import kernel
from touchline.core.records import LEFT, MAX_PLAYERS, MAX_TEAM, RIGHT, SCENE, Record, Records, new_records
from touchline.protocol.logs import Log
from touchline.protocol.logs.log import CATCH_FAILED, CAUGHT, GOALIE, PRESENT
from touchline.replay.events import Episode
from touchline.replay.motion import log_params
from touchline.soccer.physics import TOUCH_LINE, reach
from touchline.soccer.tasks import Setup, catalogue, load_task
from touchline.soccer.tasks.referee import REFEREE, begin, judge
from touchline.soccer.tasks.rules import margin

_LEARNERS = {task.teams[0] for task in catalogue.TASKS.values()}
_REFEREED_TEAMS = ("keepers", "takers")  # what the server's own referee takes the teams for


def team_sizes(log: Log) -> tuple[int, int]:
    """The most players that each side had on the pitch at once."""
    left, right = log.present.reshape(-1, 2, MAX_TEAM).sum(axis=2).max(axis=0, initial=0)
    return int(left), int(right)


def learning_side(log: Log) -> int:
    """The side of the keepers or attackers: the left, unless the teams' names say otherwise."""
    return RIGHT if log.teams[RIGHT] in _LEARNERS and not _server_referees(log) else LEFT


def _server_referees(log: Log) -> bool:
    return log.server_param.get("keepaway") == 1


def guess_task(log: Log) -> str | None:
    """The task that the server's mode or the teams' names announce, if its players are there."""
    side = learning_side(log)
    learners, opponents = team_sizes(log)[:: -1 if side == RIGHT else 1]
    teams = _REFEREED_TEAMS if _server_referees(log) else (log.teams[side], log.teams[1 - side])
    has_goalie = bool((log.players["state"][log.present] & GOALIE).any())
    return catalogue.guess_task(teams, learners, opponents, has_goalie, log.server_param)


def fit_task(log: Log, name: str, field: float | None = None) -> Setup:
    """A task for this log. A KeepAway field is, unless given, the one in the log's parameters."""
    setup = load_task(name, field)
    rules, side = setup.spec, learning_side(log)
    sizes = team_sizes(log)
    if (sizes[side], sizes[1 - side]) != (rules.learners, rules.opponents):
        raise InputError(
            f"it has {sizes[side]} players against {sizes[1 - side]}, so it is no game of {setup.task.name}. "
            "Give the --task that was played."
        )
    length, width = (log.server_param.get(f"keepaway_{name}") for name in ("length", "width"))
    if field is not None or "keepaway_length" not in rules.server_options() or not isinstance(length, float):
        return setup
    if length != width:
        raise InputError(f"its region is {length} by {width} m, and a task's is square. Give --field.")
    return load_task(name, length)


def find_episodes(log: Log, setup: Setup, placed: NDArray[np.bool_]) -> list[Episode]:
    """A game starts wherever everyone has been `placed` on the pitch, with the ball inside the task's field."""
    all_rules, side = setup.rules.copy(), learning_side(log)
    rules = all_rules[0]
    if _server_referees(log):
        rules.time_limit = len(log.frames)
    present = log.present
    ready = placed & (log.mode == "play_on") & (present.sum(axis=1) == rules.learners + rules.opponents)
    ready &= ~(present & (np.abs(log.players["pos"].imag) > TOUCH_LINE)).any(axis=1)
    starts = {frame for frame in np.flatnonzero(ready).tolist() if _inside(all_rules, log.ball_pos[frame])}

    episodes, scenes, distance = [], new_records(SCENE, 1), reach(log_params(log))
    moves, catches = np.flatnonzero(placed).tolist(), log.succeeded(CAUGHT, CATCH_FAILED)
    for first, stop in zip(moves, [*moves[1:], len(placed)], strict=False):
        if first not in starts:
            continue
        referees = new_records(REFEREE, 1)
        referee = referees[0]
        referee.learning_side, referee.play.reach, play = side, distance, referee.play
        _begin(referees, all_rules)
        _follow(referees, all_rules, scenes, log.frames[first:stop])
        caught = catches[stop : stop + 1].any()
        if play.ending == GOING_ON and (caught or (_server_referees(log) and stop in starts)):
            # No frame shows the end if the players are moved in the step of a catch, or by the server's own referee.
            # Roll the ball on by that step. If that ends nothing, a last kick must have put it out.
            unseen = log.frames[stop - 1 : stop].copy()
            unseen["players"]["state"] = log.players["state"][stop]
            unseen["ball_pos"] += np.nan_to_num(unseen["ball_vel"])
            _follow(referees, all_rules, scenes, unseen)
            play.ending = Outcome.OUT if play.ending == GOING_ON else play.ending
        ending = None if play.ending == GOING_ON else Outcome(play.ending)
        episodes.append(Episode(first, first + int(play.clock), ending, setup.score(float(play.earned)), side))
    return episodes


@kernel
def _inside(all_rules: Records, point: complex) -> bool:
    return margin(all_rules[0], point) > 0


@kernel
def _begin(referees: Records, all_rules: Records) -> None:
    begin(referees[0], all_rules[0])


@kernel
def _follow(referees: Records, all_rules: Records, scenes: Records, frames: Records) -> None:
    """Show the referee one frame after another, until it ends the game."""
    for i in range(len(frames)):
        _to_scene(frames[i], scenes[0])
        judge(referees[0], all_rules[0], scenes[0])
        if referees[0].play.ending != GOING_ON:
            return


@kernel
def _to_scene(frame: Record, scene: Record) -> None:
    scene.ball_pos, scene.ball_vel, scene.count, scene.caught = frame.ball_pos, frame.ball_vel, 0, False
    for slot in range(MAX_PLAYERS):
        player = frame.players[slot]
        if player.state & PRESENT:
            body = scene.players[scene.count]
            body.side, body.unum, body.goalie = slot // MAX_TEAM, slot % MAX_TEAM + 1, player.state & GOALIE != 0
            body.pos, body.vel = player.pos, player.vel
            scene.caught |= player.state & (CAUGHT | CATCH_FAILED) == CAUGHT
            scene.count += 1
