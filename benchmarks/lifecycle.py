"""Does starting and stopping the official server always work, and leave nothing? Needs Linux and rcssserver.

    python benchmarks/lifecycle.py [--server native|container] [--only CHECK]...

Each check prints how many of its tries succeeded. The exit status is 1 unless all did.
All of them take several minutes, most of it in the checks that train.
"""

import argparse
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from touchline.rcssserver.container import start_container
from touchline.rcssserver.launcher.engine import find_engine
from touchline.rcssserver.native import start_native

SYNCH = {"coach": "true", "synch_mode": "true"}


def ask(sock, address, message, start):
    sock.settimeout(30)
    sock.sendto(message.encode() + b"\0", address)
    while not (reply := sock.recvfrom(65536))[0].startswith(start.encode()):
        pass
    return reply[0].decode(), reply[1]


def play_on(sock, address):
    """Join as the trainer and start the clock. Gives the trainer's own port on the server."""
    _, seat = ask(sock, (address[0], address[1] + 1), "(init (version 19))", "(init")
    ask(sock, seat, "(change_mode play_on)", "(ok")
    return seat


def cpu_seconds(*pids):
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


def alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def seconds_until(condition, limit=300.0):
    began = time.monotonic()
    while not condition() and time.monotonic() < began + limit:
        time.sleep(0.01)
    return time.monotonic() - began


class Checks:
    """Each check gives a verdict for each try, and a remark. Servers are known by their folders, inside `scratch`."""

    def __init__(self, kind, scratch):
        self.kind, self.scratch = kind, scratch
        self.start = start_native if kind == "native" else start_container
        self.containers_before = self._containers()

    def cold_starts(self):
        verdicts, seconds = [], []
        for _ in range(100):
            began = time.monotonic()
            with self.start(SYNCH) as server, server.open_socket() as sock:
                seconds.append(time.monotonic() - began)
                verdicts.append(ask(sock, server.address, "(init a (version 19))", "(")[0].startswith("(init l 1 "))
        return verdicts, f"ready in {statistics.median(seconds):.2f} s (median), {max(seconds):.2f} s at worst"

    def fifty_servers(self):
        descriptors = len(os.listdir("/proc/self/fd"))
        verdicts, ports = [], []
        with ExitStack() as stack:
            for number in range(1, 51):
                server = stack.enter_context(self.start(SYNCH | {"keepaway_width": str(number)}))
                ports.append(server.public_address())
                with server.open_socket() as sock:
                    params, _ = ask(sock, server.address, "(init a (version 19))", "(server_param")
                verdicts.append(f"(keepaway_width {number})" in params)
        held = 0
        for address in ports:
            with socket.socket(type=socket.SOCK_DGRAM) as sock:
                try:
                    sock.bind(address)
                except OSError:
                    held += 1
        leaked = len(os.listdir("/proc/self/fd")) - descriptors
        clean = not (held or leaked)
        return [ok and clean for ok in verdicts], f"all open together; then {held} ports and {leaked} descriptors held"

    def logs_while_racing(self):
        verdicts = []
        for _ in range(40):
            with tempfile.TemporaryDirectory() as logs:
                with self.start(SYNCH | {"game_log_version": "-1"}, log_dir=logs) as server:
                    sock = server.open_socket()
                    seat = play_on(sock, server.address)
                    while int(ask(sock, seat, "(look)", "(ok look")[0].split()[2]) < 50:
                        pass
                sock.close()
                (log,) = Path(logs).glob("*.rcg")
                try:
                    verdicts.append("show" in str(json.loads(log.read_text())) and log.stem != "incomplete")
                except ValueError:
                    verdicts.append(False)
        return verdicts, "closed in mid-stride, the log is whole"

    def idle(self):
        with self.start(SYNCH) as server:
            with server.open_socket() as sock:
                seat = play_on(sock, server.address)
                ask(sock, seat, "(eye on)", "(think)")
            time.sleep(2.0)  # The server gives up on its only client after 1.25 s.
            supervisor = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
            before = cpu_seconds(server.pid, *supervisor)
            time.sleep(3.0)
            share = (cpu_seconds(server.pid, *supervisor) - before) / 3.0
        return [share < 0.1], f"left alone in synch mode, server and supervisor use {share:.1%} of a core"

    def relay(self):
        rates = []
        for direct in True, False:
            with (
                self.start(SYNCH) as server,
                server.open_socket() if direct else socket.socket(type=socket.SOCK_DGRAM) as sock,
            ):
                seat = play_on(sock, server.address if direct else server.public_address())
                ask(sock, seat, "(eye on)", "(think)")
                began, times = time.monotonic(), []
                for _ in range(10_000):
                    times.append(int(ask(sock, seat, "(done)", "(see_global")[0].split()[1]))
                    sock.recv(99)  # (think)
                rates.append(len(times) / (time.monotonic() - began))
        whole = times == list(range(times[0], times[0] + len(times)))
        return [whole], f"a lone trainer gets {rates[1] / rates[0]:.2f} of its direct {rates[0]:,.0f} cycles/s"

    def eight_runs(self):
        runs = [self._train(f"eight-{seed}", 50, seed) for seed in range(8)]
        return [self._games(run) == 50 for run in runs], "trainings started at once all finish"

    def killed_run(self):
        seconds = []
        for seed in range(3):
            run = self._train(f"killed-run-{seed}", 100_000, seed)
            self._await_games(f"killed-run-{seed}")
            (server,) = self._servers()
            run.kill()
            run.communicate()
            seconds.append(seconds_until(lambda pid=server: not alive(pid) and not self.left_over(), 10.0))
        return [gone < 3 for gone in seconds], f"after kill -9 of a run, all is gone in {max(seconds):.2f} s at worst"

    def killed_server(self):
        run = self._train("killed-server", 400, 0)
        self._await_games("killed-server")
        (server,) = self._servers()
        os.kill(server, signal.SIGKILL)
        return [self._games(run, saying="signal 9") == 400], "after kill -9 of its server, the run says so and finishes"

    def left_over(self):
        folders = [str(path) for path in self.scratch.glob("touchline-server-*")]
        return [*self._servers(), *folders, *(self._containers() - self.containers_before)]

    def _train(self, name, games, seed):
        line = f"-m touchline.scripts train breakaway-2v1 --server {self.kind} --games {games} --seed {seed} --json"
        return subprocess.Popen(
            [sys.executable, *line.split(), "--out", self.scratch / name],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def _await_games(self, name):
        curve = self.scratch / name / "curve.csv"
        seconds_until(lambda: curve.exists() and len(curve.read_text().splitlines()) > 1)

    def _games(self, run, saying=""):
        result, messages = run.communicate()
        if run.returncode or saying not in messages:
            print(messages, file=sys.stderr)
            return None
        return json.loads(result)["games"]

    def _servers(self):
        folders, found = list(self.scratch.glob("touchline-server-*")), []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                here = (process / "cwd").readlink().is_relative_to(self.scratch)
                if (process / "comm").read_text() == "rcssserver\n" and (
                    here or any((process / "cwd").samefile(folder) for folder in folders)
                ):
                    found.append(int(process.name))
        return found

    def _containers(self):
        if self.kind == "native":
            return set()
        return set(find_engine().run("ps", "--all", "--filter", "name=touchline-", "--format", "{{.Names}}").split())


def main():
    names = [name for name in vars(Checks) if not name.startswith("_") and name != "left_over"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--server", choices=["native", "container"], default="native")
    parser.add_argument("--only", choices=names, action="append")
    arguments = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch
        checks = Checks(arguments.server, Path(scratch))
        print(f"{'check':<19}{'passed':>8}{'left over':>11}")
        for name in arguments.only or names:
            verdicts, remark = getattr(checks, name)()
            left = checks.left_over()
            failed |= bool(left) or not all(verdicts)
            print(f"{name:<19}{f'{sum(verdicts)}/{len(verdicts)}':>8}{len(left):>11}  {remark}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
