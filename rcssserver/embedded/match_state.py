"""The embedded server's conduct: whom it admits, what each request does, and what everyone is told after a step.

Players' commands wait until the step and then run in slot order, so the order in which datagrams arrive changes
nothing, and a game is the same as without sockets. The trainer's commands act at once.
"""

import cmath
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from touchline.core import records as rec
from touchline.core.kernel import kernel
from touchline.core.records import MAX_PLAYERS, MAX_TEAM, Records, new_records
from touchline.protocol.messages import versions
from touchline.protocol.messages.display import write_show
from touchline.protocol.messages.official import PLAY_MODES, write_parameters
from touchline.protocol.messages.read_requests import (
    MAX_DATAGRAM,
    Join,
    Refusal,
    Rejoin,
    read_commands,
    read_greeting,
    read_order,
    read_trainer_greeting,
)
from touchline.protocol.messages.write_senses import SIDES, VIEWS, write_hear, write_referee
from touchline.rcssserver.embedded import world
from touchline.rcssserver.embedded.arm import Arm
from touchline.rcssserver.embedded.broadcast import Broadcast
from touchline.rcssserver.embedded.clients import Client, Intent, Monitor, Player, Trainer
from touchline.rcssserver.embedded.hearing import Ears
from touchline.rcssserver.embedded.recorder import Recorder
from touchline.rcssserver.embedded.view import View
from touchline.soccer.params import make_params
from touchline.soccer.physics import GOAL_HALF_WIDTH, GOAL_LINE, POST_RADIUS, TOUCH_LINE

MAX_MONITORS = 32
_BEFORE_KICK_OFF = b"before_kick_off"
_STOPPED = (_BEFORE_KICK_OFF, b"time_over")
_GOAL_DEPTH = 2.44
_MAX_ORDER_LENGTH = 128
_KINDS = {
    "dash": rec.DASH,
    "turn": rec.TURN,
    "kick": rec.KICK,
    "catch": rec.CATCH,
    "move": rec.MOVE,
    "tackle": rec.TACKLE,
}
# A COMMAND's neck of 0 means none, but a client counts on (turn_neck 0) being counted.
_NO_MOMENT = 1e-300
_EAR_MODES = (b"complete", b"partial", b"c", b"p")


class MatchState:
    """One game and its clients. `thinking` holds those who owe a `(done)`."""

    def __init__(self, values: Mapping[str, float], seed: int) -> None:
        self._values = values
        self._worlds = world.new_world(make_params(values))
        self._world = self._worlds[0]
        self._commands = new_records(rec.COMMAND, MAX_PLAYERS)
        self._broadcast = Broadcast(self._worlds)
        self._recorder: Recorder | None = None
        self._teams = [b"", b""]
        self._shirts: dict[int, Join] = {}  # every slot ever given out, and to whom
        self._players: dict[int, Player] = {}  # in slot order
        self._trainer: Trainer | None = None
        self._monitors: list[Monitor] = []
        self._orders: list[bytes] = []
        self._mode, self._stopped_for, self._seed = _BEFORE_KICK_OFF, 0, seed
        self.playing = self._world["playing"] = False
        self.thinking: set[Client] = set()
        _warm_up(values)
        self._reseed(seed)

    def record(self, folder: Path) -> None:
        """Write logs from now on, in a new folder until they are whole."""
        self._recorder = Recorder(folder, write_parameters(self._values))

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()

    def admit(self, greeting: bytes) -> Client:
        """A player or a monitor, with its `welcome`, or else a Refusal."""
        request = read_greeting(greeting)
        if isinstance(request, Join):
            slot = self._new_shirt(request)
            opening = b"(init %b %d %b)" % (SIDES[slot // MAX_TEAM], slot % MAX_TEAM + 1, self._mode)
        elif isinstance(request, Rejoin):
            slot = self._old_shirt(request)
            opening = b"(reconnect %b %b)" % (SIDES[slot // MAX_TEAM], self._mode)
        else:
            if len(self._monitors) == MAX_MONITORS:
                raise Refusal("no_more_monitor")
            self._monitors.append(Monitor(request.version))
            self._monitors[-1].welcome = write_parameters(self._values)
            return self._monitors[-1]
        if slot in self._players:
            self._players[slot].gone = True
        else:
            world.join(self._worlds, slot, self._shirts[slot].goalie)
        version, body = self._shirts[slot].version, self._world["players"][slot]
        body["tackles_by_power"] = version < versions.TACKLE_DIRECTION
        view = View(is_synch=version >= versions.SYNCH_SEE, width=int(body["width"]))
        player = Player(version, slot, b"%b_%d" % (request.team, slot % MAX_TEAM + 1), view, Ears(slot))
        player.welcome = [opening, *write_parameters(self._values, version)]
        if view.is_synch and isinstance(request, Join):
            player.welcome.append(b"(ok synch_see)")
        self._players = dict(sorted({**self._players, slot: player}.items()))
        self._note(player.name, greeting)
        return player

    def admit_trainer(self, greeting: bytes) -> Client:
        """The trainer, with its `welcome`, or else a Refusal."""
        if self._trainer:
            raise Refusal("already_have_offline_coach")
        self._trainer = Trainer(read_trainer_greeting(greeting))
        self._trainer.welcome = [b"(init ok)", *write_parameters(self._values, self._trainer.version)]
        self._note(b"Coach", greeting)
        return self._trainer

    def disconnect(self, client: Client) -> None:
        """Forget a client who has gone."""
        self.thinking.discard(client)
        if isinstance(client, Monitor):
            self._monitors.remove(client)
        elif isinstance(client, Trainer):
            self._trainer = None
        elif isinstance(client, Player) and self._players.get(client.slot) is client:
            del self._players[client.slot]
            world.leave(self._worlds, client.slot)

    def receive(self, client: Client, datagram: bytes) -> None:
        """Act on a client's datagram."""
        text, terminated, _ = datagram.partition(b"\0")
        try:
            if len(datagram) >= MAX_DATAGRAM:
                raise Refusal("message_too_long")
            if isinstance(client, Monitor):
                client.gone |= text == b"(dispbye)"
                if text == b"(dispstart)" and self._mode == _BEFORE_KICK_OFF:
                    self._kick_off()
                return
            if not terminated and client.must_use_own_port:
                client.send(b"(warning message_not_null_terminated)")
            if isinstance(client, Player):
                self._note(client.name, text)
                for name, arguments in read_commands(text):
                    self._take_command(client, name, arguments)
            elif isinstance(client, Trainer):
                self._note(b"Coach", text)
                if reply := self._take_order(client, *read_order(text)):
                    client.send(reply)
        except Refusal as refusal:
            client.send(refusal.reply)

    def step(self) -> None:
        """Run the commands that have come, advance a cycle, and tell everyone."""
        speech = {}
        for slot, player in self._players.items():
            asked, player.intent = player.intent, Intent()
            words = tuple(asked.say.ljust(rec.SAY_LENGTH, b"\0")) if asked.say else 0
            main = asked.kind, asked.power, asked.angle, asked.target
            self._commands[slot] = *main, asked.neck, asked.width, words, asked.foul
            if asked.say:
                speech[slot] = asked.say
            player.ears.heard.clear()
        for arm in self._broadcast.arms.values():
            arm.age += 1
        catcher = _advance(self._worlds, self._commands)
        self._stopped_for = 0 if self.playing else self._stopped_for + 1
        if catcher >= 0:
            self._announce(b"goalie_catch_ball_" + SIDES[catcher // MAX_TEAM])
        news = self._broadcast.to_players(self._players.values(), self._mode, self._orders, speech)
        self._orders = []
        for player, messages in zip(self._players.values(), news, strict=True):
            player.last_body = messages[0]
            for message in messages:
                player.send(message)
        if self._trainer and self._trainer.eye:
            self._trainer.send(self._broadcast.to_trainer(self._trainer.version))
        if self._monitors or self._recorder:
            frame = self._broadcast.frame(self._players.values(), self._mode)
            for monitor in self._monitors:
                monitor.send(write_show(frame, monitor.version))
            if self._recorder and self.playing:
                self._recorder.show(frame)

    def tick(self) -> None:
        """Advance the clock of the asynchronous sights, and send those that are due."""
        for player in self._players.values():
            if not player.view.is_synch and player.view.tick():
                player.send(self._broadcast.sight(player))

    def ask_to_think(self) -> None:
        """Open a cycle of synch mode."""
        thinkers: list[Client] = [*self._players.values()]
        if self._trainer and self._trainer.eye:
            thinkers.append(self._trainer)
        for client in thinkers:
            client.send(b"(think)")
        self.thinking = {client for client in thinkers if not client.gone}

    def _new_shirt(self, request: Join) -> int:
        side = next((side for side, team in enumerate(self._teams) if team in (request.team, b"")), None)
        if side is None:
            raise Refusal("no_more_team")
        goalies = [wearer.goalie for slot, wearer in self._shirts.items() if slot // MAX_TEAM == side]
        if len(goalies) == MAX_TEAM or (request.goalie and any(goalies)):
            raise Refusal("no_more_player_or_goalie_or_illegal_client_version")
        self._teams[side] = request.team
        self._broadcast.name_teams(self._teams)
        slot = side * MAX_TEAM + len(goalies)
        self._shirts[slot] = request
        return slot

    def _old_shirt(self, request: Rejoin) -> int:
        if self._mode == b"play_on":
            raise Refusal("cannot_reconnect_while_playon")
        if (slot := self._slot(*request)) not in self._shirts:
            raise Refusal("no_such_team_or_player")
        return slot

    def _slot(self, team: bytes, unum: int) -> int:
        """A player's slot, or −1."""
        return self._teams.index(team) * MAX_TEAM + unum - 1 if team in self._teams and 1 <= unum <= MAX_TEAM else -1

    def _take_command(self, player: Player, name: str, arguments: tuple) -> None:
        intent = player.intent
        if name == "done":
            self._done(player)
        elif name in _KINDS:
            if intent.kind != rec.NOTHING or (name == "move" and self._mode != _BEFORE_KICK_OFF):
                return
            intent.kind = _KINDS[name]
            if name == "move":
                intent.target = complex(*arguments)
                if arguments[0] >= -self._values["player_size"]:
                    player.send(b"(warning moving_to_opponent_field)")
            elif name in ("turn", "catch"):
                intent.angle = arguments[0]
            elif name == "tackle":
                intent.angle, intent.foul = arguments
            else:
                intent.power, intent.angle = (*arguments, 0.0)[:2]
        elif name == "turn_neck":
            intent.neck = intent.neck or arguments[0] or _NO_MOMENT
        elif name == "change_view":
            self._change_view(player, VIEWS.index(arguments[0]), is_low=arguments[-1] == b"low")
        elif name == "say":
            if len(arguments[0]) <= rec.SAY_LENGTH and not intent.say:
                self._say(player, arguments[0])
        elif name == "attentionto":
            self._attend(player, *arguments)
        elif name == "ear":
            self._switch_ear(player, *arguments)
        elif name == "pointto":
            self._point(player, *arguments)
        elif name == "bye":
            player.gone = True
        elif name == "score":
            player.send(b"(score %d 0 0)" % self._time)
        elif name == "sense_body":
            if player.last_body:
                player.send(player.last_body)
        elif name == "synch_see":
            if not player.view.is_synch:
                player.view.is_synch, self._world["players"][player.slot]["unseen_for"] = True, player.view.ticks
            player.send(b"(ok synch_see)")
        elif name == "clang":
            player.send(b"(ok clang (ver %d %d))" % arguments)
        elif name not in player.warned:
            player.warned.add(name)
            player.send(b"(warning %b_unsupported)" % name.encode())

    def _change_view(self, player: Player, width: int, is_low: bool) -> None:
        if is_low and player.view.is_synch:
            return
        if player.intent.width != rec.KEEP_VIEW:  # The step counts only one.
            self._world["players"][player.slot]["counts"][rec.CHANGE_VIEW] += 1
        player.intent.width, player.view.width, player.view.is_low = width, width, is_low

    def _say(self, speaker: Player, text: bytes) -> None:
        speaker.intent.say = text
        if self._trainer and self._trainer.ear:
            team, goalie, _ = self._shirts[speaker.slot]
            who = b'(p "%b" %d%b)' % (team, speaker.slot % MAX_TEAM + 1, b" goalie" * goalie)
            self._trainer.send(write_hear(self._time, who, text))
        for player in self._hearing_at_once():
            if message := player.ears.hear_at_once(self._worlds, self._time, speaker.slot, text):
                player.send(message)

    def _hearing_at_once(self) -> list[Player]:
        return [player for player in self._players.values() if player.version < versions.HEARING_AT_STEP]

    def _attend(self, player: Player, team: bytes | None = None, unum: bytes = b"0") -> None:
        if team is None:
            player.ears.attend(None)
        elif (side := self._side(player, team)) is not None:
            slot = self._slot(self._teams[side], int(unum))
            if slot in self._shirts and slot != player.slot:
                player.ears.attend(slot)

    def _switch_ear(self, player: Player, switch: bytes, *words: bytes) -> None:
        *teams, mode = words if words and words[-1] in _EAR_MODES else (*words, b"")
        if not teams:
            player.ears.switch(switch == b"on", {rec.LEFT, rec.RIGHT}, mode)
        elif (side := self._side(player, teams[0])) is not None:
            player.ears.switch(switch == b"on", {side}, mode)
        else:
            player.send(b"(error no team with name %b)" % teams[0])

    def _side(self, player: Player, word: bytes) -> int | None:
        """The side that a player means by a word or a team's name."""
        ours = player.slot // MAX_TEAM
        sides = {
            b"our": ours,
            b"opp": 1 - ours,
            b"l": rec.LEFT,
            b"left": rec.LEFT,
            b"r": rec.RIGHT,
            b"right": rec.RIGHT,
        }
        return sides.get(word, self._teams.index(word) if word in self._teams else None)

    def _point(self, player: Player, distance: float | None = None, angle: float = 0.0) -> None:
        pos, face = self._broadcast.pose(player.slot)
        target = None if distance is None else pos + cmath.rect(distance, math.radians(face + angle))
        self._broadcast.arms.setdefault(player.slot, Arm()).point(target)

    def _take_order(self, trainer: Trainer, name: str, arguments: tuple) -> bytes | None:
        """Carry out the trainer's command, and give the reply."""
        order: list[Any] = [name, *arguments]
        match order:
            case ["done"]:
                self._done(trainer)
                return None
            case "move_ball", pos, vel:
                world.move_ball(self._worlds, pos, vel)
                return b"(ok move)"
            case "move_player", team, unum, pos, body, vel:
                if (slot := self._slot(team, unum)) in self._players:
                    now = self._world["players"][slot]
                    body, vel = now["body"] if body is None else body, now["mover"]["vel"] if vel is None else vel
                    world.move_player(self._worlds, slot, pos, body, vel)
                return b"(ok move)"
            case ["recover"]:
                world.recover(self._worlds)
                return b"(ok recover)\n"
            case "seed", number:
                if int(number) >= 2**63:
                    raise Refusal("illegal_command_form")
                self._reseed(int(number))
            case "say", text:
                self._orders.append(text[:_MAX_ORDER_LENGTH])
                for player in self._hearing_at_once():
                    player.send(write_hear(self._time, b"coach", self._orders[-1]))
                if trainer.ear:
                    trainer.send(write_hear(self._time, b"referee", self._orders[-1]))
            case "change_mode", mode:
                if mode.decode() not in PLAY_MODES:
                    raise Refusal("illegal_mode")
                self._change_mode(mode)
            case ["start"]:
                self._kick_off()
            case "eye" | "ear", switch:
                setattr(trainer, name, switch == b"on")
                return b"(ok %b %b)" % (name.encode(), switch)
            case ["look"]:
                return self._broadcast.to_trainer(trainer.version, is_reply=True)
            case ["team_names"]:
                teams = (b" (team %b %b)" % pair for pair in zip(SIDES, self._teams, strict=True) if pair[1])
                return b"(ok team_names%b)\n" % b"".join(teams)
            case ["check_ball"]:
                return b"(ok check_ball %d %b)" % (self._time, self._where_is_ball())
            case "change_player_type", _, _, kind:
                if int(kind):
                    raise Refusal("out_of_range_player_type")
                return b"(ok change_player_type %b %b %b)" % arguments
            case _:
                return b"(warning %b_unsupported)" % name.encode()
        return b"(ok %b)" % name.encode()

    @property
    def _time(self) -> int:
        return int(self._world["time"])

    def _done(self, client: Client) -> None:
        client.misses = 0
        self.thinking.discard(client)

    def _reseed(self, seed: int) -> None:
        self._seed = seed
        world.reseed(self._worlds, seed)
        self._broadcast.reseed(seed)

    def _kick_off(self) -> None:
        world.recover(self._worlds)
        world.move_ball(self._worlds, 0j, 0j)
        self._change_mode(b"kick_off_l")

    def _change_mode(self, mode: bytes) -> None:
        self._mode = mode
        self.playing = self._world["playing"] = mode not in _STOPPED
        if self._time == 0:
            # How many steps passed while everyone joined is chance, and must leave no trace in the game.
            self._reseed(self._seed)
            self._world["players"]["unseen_for"] = len(VIEWS)
        self._announce(mode)

    def _announce(self, words: bytes) -> None:
        self._note(None, words)
        for player in self._players.values():
            player.send(write_referee(self._time, words, to_trainer=False))
        if self._trainer and self._trainer.ear:
            self._trainer.send(write_referee(self._time, words, to_trainer=True))

    def _where_is_ball(self) -> bytes:
        ball, size = complex(self._world["ball"]["pos"]), self._values["ball_size"]
        depth = abs(ball.real) - GOAL_LINE - size
        if 0 <= depth <= _GOAL_DEPTH and abs(ball.imag) <= GOAL_HALF_WIDTH + POST_RADIUS / 2:
            return b"goal_" + SIDES[ball.real > 0]
        return b"in_field" if depth <= 0 and abs(ball.imag) <= TOUCH_LINE + size else b"out_of_field"

    def _note(self, sender: bytes | None, text: bytes) -> None:
        if self._recorder:
            self._recorder.note(self._time, self._stopped_for, sender, text)


@kernel
def _advance(worlds: Records, commands: Records) -> int:
    """Step, and give the slot of a goalie who has caught the ball, or −1."""
    for i in range(worlds[0].count):
        slot = worlds[0].slots[i]
        world.submit(worlds, slot, commands[slot])
    world.step(worlds)
    return worlds[0].catcher


def _warm_up(values: Mapping[str, float]) -> None:
    """Call every compiled function on a spare world, so that none is compiled or loaded while clients wait."""
    worlds = world.new_world(make_params(values))
    broadcast = Broadcast(worlds)
    for slot in (0, MAX_TEAM):
        world.join(worlds, slot, False)
    world.move_ball(worlds, 0j, 0j)
    world.move_player(worlds, 0, 1j, 0.0, 0j)
    world.recover(worlds)
    _advance(worlds, new_records(rec.COMMAND, MAX_PLAYERS))
    broadcast.warm_up()
    world.leave(worlds, 0)
