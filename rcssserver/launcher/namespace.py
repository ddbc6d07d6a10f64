"""Linux network namespaces, made and entered without root.

A socket stays in the namespace where it was made, whoever holds it. So a player outside, given a socket from inside,
talks to the server at full speed while nothing else can reach it.

The work is done in forked children: call this only from a process with one thread.
"""

import ctypes
import os
import signal
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_PR_SET_PDEATHSIG = 1


class Namespace(NamedTuple):
    """Open descriptors of a network namespace and of the user namespace that gives us rights over it."""

    user: int
    net: int

    @classmethod
    def create(cls) -> Self:
        """A new network with only a loopback interface. Raises OSError, with the reason, where that is not allowed."""
        if sys.platform != "linux":
            raise OSError("only Linux has network namespaces")
        return cls(*_from_child(_unshare))

    @classmethod
    def of(cls, pid: int | str) -> Self:
        """The network that a process is in."""
        return cls(*(os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")))

    def enter(self) -> None:
        """Move this process inside, for good."""
        if not os.path.samestat(os.fstat(self.user), os.stat("/proc/self/ns/user")):
            _libc("setns", self.user, _CLONE_NEWUSER)
        _libc("setns", self.net, _CLONE_NEWNET)

    def open_socket(self) -> socket.socket:
        """An unbound UDP socket inside. This process stays outside."""

        def inside() -> list[int]:
            self.enter()
            return [socket.socket(socket.AF_INET, socket.SOCK_DGRAM).detach()]

        return socket.socket(fileno=_from_child(inside)[0])


def die_with_parent(how: signal.Signals) -> None:
    """Have Linux send this process a signal when the thread that started it ends."""
    if sys.platform == "linux":
        _libc("prctl", _PR_SET_PDEATHSIG, ctypes.c_ulong(how))


def _unshare() -> list[int]:
    try:
        _libc("unshare", _CLONE_NEWNET)
    except PermissionError:
        # Anyone may own a network inside a user namespace of their own. We keep our ids there, so files stay ours.
        uid, gid = os.geteuid(), os.getegid()
        _libc("unshare", _CLONE_NEWUSER | _CLONE_NEWNET)
        for name, text in ("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1"):
            Path("/proc/self", name).write_text(text)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        _libc("ioctl", sock.fileno(), ctypes.c_ulong(_SIOCSIFFLAGS), struct.pack("16sH22x", b"lo", _IFF_UP))
    return list(Namespace.of("self"))


def _from_child(make: Callable[[], list[int]]) -> list[int]:
    """Run `make` in a child, which it may change at will, and bring back the descriptors that it returns."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if (child := os.fork()) == 0:
                try:
                    socket.send_fds(theirs, [b"."], make())
                except OSError as error:
                    theirs.sendall((error.strerror or str(error)).encode())
                finally:
                    os._exit(0)
        reason, descriptors, _, _ = socket.recv_fds(ours, 1024, 2)
    os.waitpid(child, 0)
    if not descriptors:
        raise OSError(f"the system refused a network namespace: {reason.decode()}")
    return descriptors


def _libc(function: str, *arguments: object) -> None:
    # os.unshare and os.setns came only with Python 3.12.
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def main() -> None:
    """`PID PROGRAM [ARGUMENT...]`: become the program, in the network of that process."""
    pid, *command = sys.argv[1:]
    try:
        Namespace.of(pid).enter()
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]} in the server's network: {error.strerror}.")
