"""What the simulator tells the players and the trainer after a step, with the server's rounding and omissions."""

import numpy as np
from numpy.typing import NDArray

from touchline.core import records as rec
from touchline.core.bits import pop_lowest
from touchline.core.kernel import inline_kernel, kernel
from touchline.core.landmarks import LANDMARK_X, LANDMARK_Y, LINE_NORMALS, N_LANDMARKS
from touchline.core.records import MAX_TEAM, Record, Records
from touchline.core.streams import uniform
from touchline.rcssserver.embedded.ranging import report_targets
from touchline.soccer.geometry import (
    as_printed,
    bearing,
    hundredths,
    length,
    polar,
    six_digits,
    whole_degrees,
    wrap,
)
from touchline.soccer.params import DEFAULTS
from touchline.soccer.physics import GOAL_LINE, TOUCH_LINE
from touchline.soccer.vision import (
    FAR_FLAG,
    NEAR,
    ignores_far_flags,
    reduced_chance,
    seen_changes,
    seen_distance,
    view_angle,
    view_period,
)

HEARING_RANGE = 50.0
_BALL = np.uint64(0)  # its column
_FLAG_STEP = DEFAULTS["quantize_step_l"]
_ALL_FLAGS = (1 << N_LANDMARKS) - 1
_CELL, _CELLS = 2.0, 64  # the side in metres of the cells of a square grid round the centre spot, and their number


def _near_flags() -> NDArray[np.int64]:
    """For each cell, the set of the flags that may be reported as nearer than FAR_FLAG from somewhere in it."""
    centres = _CELL * (np.arange(_CELLS)[:, None] - (_CELLS - 1) / 2)
    dx, dy = (np.maximum(abs(places - centres) - _CELL / 2, 0.0) for places in (LANDMARK_X, LANDMARK_Y))
    near = np.hypot(dx[:, None], dy) < (FAR_FLAG + 0.05) * np.exp(_FLAG_STEP / 2)
    return near @ (1 << np.arange(N_LANDMARKS))


_NEAR_FLAGS = _near_flags()


@kernel
def look(worlds: Records, scene: Record) -> None:
    """The trainer's view, in which angles are whole degrees."""
    if not worlds[0].scene_fresh:
        _take_scene(worlds[0])
    _copy_scene(worlds[0], scene)
    for i in range(scene.count):
        body, player = scene.players[i], worlds[0].players[worlds[0].slots[i]]
        body.body, body.neck = np.rint(player.body) + 0.0, np.rint(player.neck) + 0.0
    scene.caught = worlds[0].catcher >= 0


@kernel
def _take_scene(world: Record) -> None:
    """Do, once in a cycle, the work that all who look have in common."""
    printed, columns, ball = world.scene, world.columns, world.ball
    world.scene_fresh, world.anyone_spoke, world.targets.movers = True, False, 1 + world.count
    printed.ball_pos, printed.ball_vel = as_printed(ball.pos), as_printed(ball.vel)
    _set_column(world, _BALL, ball)
    for i in range(world.count):
        slot = np.uint64(world.slots[i])
        body, player = printed.players[i], world.players[slot]
        body.side, body.unum, body.goalie = slot >= MAX_TEAM, slot % np.uint64(MAX_TEAM) + np.uint64(1), player.goalie
        body.tackling = player.tackle_cycles > 0
        body.pos, body.vel = as_printed(player.mover.pos), as_printed(player.mover.vel)
        if world.params.fullstate_l or world.params.fullstate_r:
            body.body, body.neck = six_digits(player.body), six_digits(player.neck)
        player.column, columns.body[1 + i], columns.neck[1 + i] = 1 + i, player.body, player.neck
        _set_column(world, player.column, player.mover)
        world.anyone_spoke |= player.said[0] != 0
    for i in range(_columns_in_use(world)):
        vx, vy = columns.vx[i], columns.vy[i]
        columns.speed[i] = hundredths(length(complex(vx, vy)))
        columns.speed_dir[i] = np.trunc(wrap(bearing(vx, vy) - columns.body[i] - columns.neck[i])) + 0.0
    for i in range(_columns_in_use(world)):
        ray = polar(1.0, columns.body[i] + columns.neck[i])
        columns.ray_x[i], columns.ray_y[i] = ray.real, ray.imag


@kernel
def _set_column(world: Record, i: np.uint64, mover: Record) -> None:
    world.targets.x[i], world.targets.y[i] = mover.pos.real, mover.pos.imag
    world.columns.vx[i], world.columns.vy[i] = mover.vel.real, mover.vel.imag


@kernel
def _columns_in_use(world: Record) -> int:
    """The ball and the players, rounded up to a whole number of vectors."""
    return (world.count + 4) & -4


@kernel
def _copy_scene(world: Record, scene: Record) -> None:
    printed = world.scene
    scene.time, scene.count = world.time, world.count
    scene.ball_pos, scene.ball_vel = printed.ball_pos, printed.ball_vel
    for i in range(world.count):
        scene.players[i] = printed.players[i]


@kernel
def sense(worlds: Records, slot: int, percept: Record) -> None:
    """All that one player is told."""
    world = worlds[0]
    player = world.players[slot]
    if not world.scene_fresh:
        _take_scene(world)
    percept.has_state = (world.params.fullstate_l if slot < MAX_TEAM else world.params.fullstate_r) != 0
    if percept.has_state:
        _copy_scene(world, percept.state)
    due = player.unseen_for >= view_period(player.width) and not (world.spare_sights and percept.has_state)
    percept.saw = due and not (world.spare_sights and world.called == rec.STOP)
    if due:
        player.unseen_for = 0
    if percept.saw:
        _see(world, slot, view_angle(world.params, player.width), percept)
    _feel(world, player, percept)
    _hear(world, slot, percept)


@kernel
def see_now(world: Record, slot: int, cone: float, percept: Record) -> None:
    """A sight between two steps, through a cone of so many degrees."""
    if not world.scene_fresh:
        _take_scene(world)
    percept.time, percept.saw = world.time, True
    _see(world, slot, cone, percept)


@inline_kernel
def _feel(world: Record, player: Record, percept: Record) -> None:
    percept.time, percept.width, percept.collisions = world.time, player.width, player.mover.hits
    percept.stamina, percept.effort = six_digits(player.stamina), six_digits(player.effort)
    percept.capacity = player.capacity if world.spare_sights else six_digits(player.capacity)
    percept.speed, percept.speed_dir = world.columns.speed[player.column], world.columns.speed_dir[player.column]
    percept.neck, percept.tackle_expires = np.trunc(player.neck) + 0.0, player.tackle_cycles
    for i in range(len(percept.counts)):
        percept.counts[i] = player.counts[i]


@inline_kernel
def _hear(world: Record, slot: int, percept: Record) -> None:
    percept.call, percept.heard_from = world.called, 0
    for i in range(world.count if world.anyone_spoke else 0):
        other = world.slots[i]
        speaker = world.players[other]
        teammate = other != slot and (other < MAX_TEAM) == (slot < MAX_TEAM)
        if speaker.said[0] and teammate and length(speaker.mover.pos - world.players[slot].mover.pos) <= HEARING_RANGE:
            percept.heard_from = other % MAX_TEAM + 1
            for j in range(rec.SAY_LENGTH):
                percept.heard[j] = speaker.said[j]
            return


@inline_kernel
def _see(world: Record, slot: int, cone: float, percept: Record) -> None:
    params, targets, me = world.params, world.targets, world.players[slot]
    flags = _flags_to_report(world, me)
    target, waiting = np.uint64(targets.movers), flags
    while waiting:
        flag, waiting = pop_lowest(waiting)
        targets.x[target], targets.y[target] = LANDMARK_X[flag], LANDMARK_Y[flag]
        target += np.uint64(1)
    targets.count = target
    _see_lines(world, me, percept)
    report_targets(targets, params, me.mover.pos, me.body + me.neck, cone / 2)
    for i in range(N_LANDMARKS):
        percept.flag_dist[i] = -1.0
    target = np.uint64(targets.movers)
    while flags:
        flag, flags = pop_lowest(flags)
        percept.flag_dist[flag], percept.flag_dir[flag] = targets.dist[target], targets.dir[target]
        target += np.uint64(1)
    _see_movers(world, slot, percept)


@inline_kernel
def _flags_to_report(world: Record, player: Record) -> int:
    params, pos = world.params, player.mover.pos
    x, y = pos.real / _CELL + _CELLS / 2, pos.imag / _CELL + _CELLS / 2
    in_table = 0 <= x < _CELLS and 0 <= y < _CELLS and params.quantize_step_l <= _FLAG_STEP
    spare = in_table and world.spare_sights and ignores_far_flags(params, player.width)
    return _NEAR_FLAGS[int(x), int(y)] if spare else _ALL_FLAGS


@inline_kernel
def _see_lines(world: Record, player: Record, percept: Record) -> None:
    pos, face = player.mover.pos, player.body + player.neck
    ray = complex(world.columns.ray_x[player.column], world.columns.ray_y[player.column])
    for i in range(len(LINE_NORMALS)):
        percept.line_dist[i], percept.line_dir[i] = -1.0, 0.0
        outward = 1.0 if i % 2 else -1.0
        if i < 2:
            gap, closing, across, drift = GOAL_LINE - outward * pos.real, outward * ray.real, pos.imag, ray.imag
        else:
            gap, closing, across, drift = TOUCH_LINE - outward * pos.imag, outward * ray.imag, pos.real, ray.real
        if gap * closing > 0 and abs(across + drift * gap / closing) <= (TOUCH_LINE if i < 2 else GOAL_LINE):
            normal = wrap(LINE_NORMALS[i] + (0.0 if gap > 0 else 180.0) - face)
            step = world.params.quantize_step_l
            percept.line_dist[i] = 0.0 if world.spare_sights else seen_distance(gap / closing, step)
            percept.line_dir[i] = np.rint(normal - 90.0 if normal > 0 else normal + 90.0) + 0.0


@inline_kernel
def _see_movers(world: Record, slot: int, percept: Record) -> None:
    me, targets, columns = world.players[slot], world.targets, world.columns
    pos, vel, body, neck = me.mover.pos, me.mover.vel, me.body, me.neck
    for i in range(_columns_in_use(world)):
        offset, relative_vel = complex(targets.x[i], targets.y[i]) - pos, complex(columns.vx[i], columns.vy[i]) - vel
        columns.dist_change[i], columns.dir_change[i] = seen_changes(targets.dist[i], offset, relative_vel)
        columns.seen_body[i] = whole_degrees(columns.body[i] - body - neck)
        columns.seen_head[i] = whole_degrees(columns.body[i] + columns.neck[i] - body - neck)
    ball = percept.ball
    _sight(world, slot, _BALL, ball)
    ball.team, ball.unum, ball.goalie, ball.kicked, ball.body, ball.head = 0, 0, False, False, 0.0, 0.0
    count = np.uint64(0)
    for i in range(world.count):
        other = world.slots[i]
        if other == slot:
            continue
        player, sighting = world.players[np.uint64(other)], percept.players[count]
        form = _sight(world, slot, np.uint64(1 + i), sighting)
        count += np.uint64(form != rec.UNSEEN)
        team = rec.OURS if (other < MAX_TEAM) == (slot < MAX_TEAM) else rec.THEIRS
        sighting.team, sighting.kicked = (team, player.did == rec.KICK) if form > rec.FELT else (rec.UNKNOWN, False)
        sighting.tackling = (form > rec.FELT) & (player.tackle_cycles > 0)
        if form == rec.FULL:
            sighting.unum, sighting.goalie = world.scene.players[i].unum, player.goalie
    percept.n_players = count


@inline_kernel
def _sight(world: Record, slot: int, i: np.uint64, sighting: Record) -> int:
    """Fill in the numbers of a sighting of this column, and return its form."""
    targets, columns = world.targets, world.columns
    sighting.dist, sighting.dir, sighting.unum, sighting.goalie = targets.dist[i], targets.dir[i], 0, False
    seen = sighting.dist
    if seen < 0 or (seen > NEAR and uniform(world.streams, slot, 0.0, 1.0) < reduced_chance(seen)):
        sighting.form = rec.REDUCED
        sighting.dist_change = sighting.dir_change = sighting.body = sighting.head = 0.0
        if seen < 0:  # out of view, but perhaps near enough to be felt
            distance = length(complex(targets.x[i], targets.y[i]) - world.players[slot].mover.pos)
            felt = distance <= world.params.visible_distance
            sighting.form = rec.FELT if felt else rec.UNSEEN
            sighting.dist = seen_distance(distance, world.params.quantize_step) if felt else 0.0
    else:
        sighting.form = rec.FULL
        sighting.dist_change, sighting.dir_change = columns.dist_change[i], columns.dir_change[i]
        sighting.body, sighting.head = columns.seen_body[i], columns.seen_head[i]
    return sighting.form
