"""The simulator: the official server with `coach=true`, which is to say with no referees.

Each function takes an array of one WORLD record. A cycle is: the trainer's moves, `submit` for each player in slot
order, `step`, and then the functions of `sensors`.
"""

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Record, Records, new_records
from touchline.core.streams import seed_streams
from touchline.rcssserver.embedded import motion
from touchline.rcssserver.embedded.state import WORLD
from touchline.soccer.geometry import clamp, wrap
from touchline.soccer.physics import MAX_NECK

_STREAMS_OF_THE_WORLD = 0


def new_world(params: Record, seed: int = 0) -> Records:
    """An empty pitch, with play on."""
    worlds = new_records(WORLD, 1)
    worlds[0].params, worlds[0].playing, worlds[0].catcher = params, True, -1
    reseed(worlds, seed)
    return worlds


@kernel
def reseed(worlds: Records, seed: int) -> None:
    seed_streams(worlds[0].streams, seed, _STREAMS_OF_THE_WORLD)


@kernel
def join(worlds: Records, slot: int, goalie: bool) -> None:
    """Bring a player on, beside the pitch."""
    player = worlds[0].players[slot]
    player.present, player.goalie, player.width = True, goalie, rec.NORMAL
    player.mover.vel = 0j
    player.mover.pos = complex(3.0 * (slot % MAX_TEAM + 1) * (-1 if slot < MAX_TEAM else 1), -37.0)
    _refresh(worlds[0].params, player)
    _list_slots(worlds[0])


@kernel
def leave(worlds: Records, slot: int) -> None:
    worlds[0].players[slot].present = False
    _list_slots(worlds[0])


@kernel
def _list_slots(world: Record) -> None:
    world.count, world.scene_fresh = 0, False
    for slot in range(MAX_PLAYERS):
        if world.players[slot].present:
            world.slots[world.count] = slot
            world.count += 1


@kernel
def _refresh(params: Record, player: Record) -> None:
    player.stamina, player.capacity = params.stamina_max, params.stamina_capacity
    player.effort, player.recovery = params.effort_init, 1.0


@kernel
def recover(worlds: Records) -> None:
    for slot in range(MAX_PLAYERS):
        _refresh(worlds[0].params, worlds[0].players[slot])


@kernel
def move_ball(worlds: Records, pos: complex, vel: complex) -> None:
    world = worlds[0]
    world.ball.pos, world.ball.vel, world.ball.accel, world.scene_fresh = pos, vel, 0j, False


@kernel
def move_player(worlds: Records, slot: int, pos: complex, body: float, vel: complex) -> None:
    world = worlds[0]
    player = world.players[slot]
    player.mover.pos, player.mover.vel, player.body, player.turn, world.scene_fresh = pos, vel, body, 0.0, False
    motion.collide(world)


@kernel
def obey(worlds: Records, orders: Record) -> None:
    """Carry out the trainer's orders for this cycle."""
    if orders.call == rec.NO_CALL:
        return
    move_ball(worlds, orders.scene.ball_pos, orders.scene.ball_vel)
    for i in range(orders.scene.count):
        body = orders.scene.players[i]
        move_player(worlds, body.side * MAX_TEAM + body.unum - 1, body.pos, body.body, 0j)
    if orders.call == rec.START:
        recover(worlds)
        reseed(worlds, orders.seed)
    worlds[0].call = orders.call


@kernel
def submit(worlds: Records, slot: int, command: Record) -> None:
    """Take a player's commands for this cycle. Every player that is present has one each cycle, if only NOTHING."""
    world = worlds[0]
    player = world.players[slot]
    kind = rec.NOTHING
    if not player.tackle_cycles:
        kind, player.tackle_bits = command.kind, 0
    player.did, player.succeeded = kind, False
    # As on the official server, a kick, a catch or a move that comes to nothing is not counted.
    counted = kind == rec.DASH or kind == rec.TURN
    if kind == rec.DASH:
        motion.dash(world, player, command.power, command.angle)
    elif kind == rec.TURN:
        motion.turn(world, player, command.angle)
    elif kind == rec.TACKLE:
        motion.tackle(world, slot, command.angle, command.foul)
        counted = True
    elif not world.playing:
        if kind == rec.MOVE:
            player.mover.pos, counted = command.target if slot < MAX_TEAM else -command.target, True
            motion.collide(world)
    elif kind == rec.KICK:
        counted = player.succeeded = motion.kick(world, player, command.power, command.angle)
    elif kind == rec.CATCH:
        counted, player.succeeded = motion.catch(world, player, command.angle)
    player.counts[kind] += counted
    if command.neck != 0:
        player.neck = clamp(player.neck + clamp(command.neck, -180.0, 180.0), -MAX_NECK, MAX_NECK)
        player.counts[rec.TURN_NECK] += 1
    if command.width != rec.KEEP_VIEW:
        player.width = command.width
        player.counts[rec.CHANGE_VIEW] += 1
    for i in range(rec.SAY_LENGTH):
        player.said[i] = command.say[i]
    player.counts[rec.SAY] += command.say[0] != 0


@kernel
def step(worlds: Records) -> None:
    """Advance one cycle."""
    world = worlds[0]
    p = world.params
    world.ball.hits, world.catcher = 0, -1
    if world.playing:
        motion.travel(world, world.ball, p.ball_size, p.ball_accel_max, p.ball_speed_max, p.ball_rand, p.ball_decay)
    for i in range(world.count):
        player = world.players[world.slots[i]]
        player.body, player.turn, player.mover.hits = wrap(player.body + player.turn), 0.0, 0
        player.catch_ban, player.tackle_cycles = max(0, player.catch_ban - 1), max(0, player.tackle_cycles - 1)
        player.unseen_for += 1
        if player.did == rec.CATCH and player.succeeded:
            world.catcher = world.slots[i]
        if world.playing:
            mover = player.mover
            motion.travel(
                world, mover, p.player_size, p.player_accel_max, p.player_speed_max, p.player_rand, p.player_decay
            )
        else:
            player.mover.vel = player.mover.accel = 0j
        motion.rest(p, player)
    if world.playing:
        motion.collide(world)
    world.time += world.playing
    world.called, world.call, world.scene_fresh = world.call, rec.NO_CALL, False
