"""Run by test_namespace.py in a network namespace of its own, which stands for our machine.

It joins a second namespace to that one with a veth pair, starts a server, and prints the ports at which the second gets
an answer. Its argument is JSON: `listen`, and `image` for a container or `forbid` to rule out further namespaces.
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from touchline.rcssserver.container import start_container
from touchline.rcssserver.native import start_native

OURS, THEIRS = "192.0.2.1", "192.0.2.2"
# A closed port is refused at once, so no answer is taken for granted by waiting.
KNOCK = """
import socket, sys
for port in sys.argv[2:]:
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.settimeout(30)
    sock.bind(("", 0))
    sock.connect((sys.argv[1], int(port)))
    sock.send(b"(hello)")
    try:
        print(port, sock.recv(99).startswith(b"(error"))
    except ConnectionRefusedError:
        print(port, False)
"""


def main(listen=None, image=None, forbid=False):
    waiting = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        there = ["nsenter", f"--net=/proc/{other.pid}/ns/net"]
        for prefix, line in (
            ([], f"link add near type veth peer name far netns {other.pid}"),
            ([], f"address add {OURS}/24 dev near"),
            ([], "link set near up"),
            ([], "link set lo up"),
            (there, f"address add {THEIRS}/24 dev far"),
            (there, "link set far up"),
        ):
            subprocess.run([*prefix, "ip", *line.split()], check=True)
        if forbid:
            Path("/proc/sys/user/max_net_namespaces").write_text("0")
        notices = []
        start = partial(start_container, image=image) if image else start_native
        with start({}, listen=listen, notify=notices.append) as server:
            ports = {"own": server.address[1], "relay": server.public_address()[1]}
            said = subprocess.check_output([*there, sys.executable, "-c", KNOCK, OURS, *map(str, ports.values())])
    reached = [name for name, port in ports.items() if f"{port} True" in said.decode().splitlines()]
    print(json.dumps({"reached": reached, "notices": notices}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
