"""The official server under its own KeepAway referee, with the UT Austin benchmark players (`keepaway_player`)."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

from touchline.protocol.messages import requests
from touchline.rcssserver.launcher.official import OfficialServer

# As the benchmark's own launcher starts the server.
OPTIONS = {
    "keepaway": "true",
    "keepaway_start": "1",
    "half_time": "-1",
    "forbid_kick_off_offside": "false",
    "use_offside": "false",
    "stamina_inc_max": "3500",
    "synch_mode": "true",
    "synch_offset": "80",
    "visible_angle": "360",
}
SIZES = {"keepers": 3, "takers": 2}


class Glance(NamedTuple):
    cycle: int
    players: int
    when: float


def glance(server: OfficialServer) -> Glance:
    """A monitor would slow the server, so one connects for a single frame."""
    with closing(server.open_socket()) as sock:
        sock.settimeout(10)
        sock.sendto(requests.MONITOR_INIT, server.address)
        while True:
            datagram, peer = sock.recvfrom(8192)
            if shown := re.match(rb"\(show (\d+)", datagram):
                sock.sendto(requests.MONITOR_BYE, peer)
                return Glance(int(shown[1]), len(re.findall(rb"\d\) \d+ 0x", datagram)), time.perf_counter())


def field(stack: ExitStack, server: OfficialServer, team: str) -> None:
    """Bring on their hand-coded keepers or takers, one by one, until the stack closes."""
    host, port = server.address
    line = ["keepaway_player", "-h", host, "-p", str(port), "-k", "3", "-j", "2", "-t", team, "-q", "hand"]
    for _ in range(SIZES[team]):
        before = glance(server).players
        player = stack.enter_context(
            subprocess.Popen(server.inside(line), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        stack.callback(player.kill)
        while glance(server).players == before:
            if player.poll() is not None:
                sys.exit("keepaway_player stopped before it had joined.")
