"""Read a command log: every datagram that the server received, and every call of its referee."""

import re
from array import array

import numpy as np

from touchline.protocol.logs.builder import CUT, numbered
from touchline.protocol.logs.log import COMMAND_LINE, NO_TEAM, REFEREE, Log, Message

# Old servers did not number the stopped steps.
LINE = re.compile(rb"^(\d{1,9})(?:,(\d{1,9}))?\t(?:Recv (\S{1,32}):(?: |(?=\r?$))|(?=\(referee ))", re.MULTILINE)
_CALL = re.compile(rb"\(referee (.*)\)")
# What `log_times` and `profile` add.
_TIMING = re.compile(rb"\n\d+(?:,\d+)?\t")
_SENDER = re.compile(r"(.+)_(?:\d+|Coach)")
_GOAL = re.compile(r"goal_([lr])_(\d{1,9})")
_HFO_GOAL = re.compile(r"GOAL(--?\d+)?")


def read_commands(data: bytes) -> Log:
    """A datagram is logged raw, so whatever starts no new line of the log is more of the last one."""
    last = data.rfind(b"\n") + 1
    tail = data[last:].strip()
    cut = bool(tail) and not (tail.endswith(b")") and tail.count(b"(") == tail.count(b")"))
    end = last if cut else len(data)
    senders: dict[bytes | None, int] = {}
    rows, calls = array("i"), []
    for _, m in numbered(LINE.finditer(data, 0, end)):
        start, time = m.end(), int(m[1])
        if rows:
            rows[-1] = _stop(data, rows[-2], m.start())
        rows.extend((time, int(m[2] or 0), senders.setdefault(m[3], len(senders)), start, end))
        if m[3] is None and (call := _CALL.match(data, start, end)):
            calls.append(Message(time, call[1].decode(errors="replace")))
    if rows:
        rows[-1] = _stop(data, rows[-2], end)

    names = tuple(name.decode(errors="replace") if name else REFEREE for name in senders)
    # The first team to join plays on the left.
    teams = [*dict.fromkeys(team[1] for name in names if (team := _SENDER.fullmatch(name))), NO_TEAM, NO_TEAM]
    words = [call.text for call in calls]
    goals = {goal[1]: int(goal[2]) for word in words if (goal := _GOAL.fullmatch(word))}
    shoot_out = any(word.startswith("penalty_setup_") for word in words)
    return Log(
        "rcl",
        (teams[0], teams[1]),
        (goals.get("l", 0) + sum(bool(_HFO_GOAL.fullmatch(word)) for word in words), goals.get("r", 0)),
        (words.count("penalty_score_l"), words.count("penalty_score_r")) if shoot_out else None,
        messages=tuple(calls),
        commands=np.frombuffer(rows, COMMAND_LINE),
        senders=names,
        text=data,
        notes=(CUT,) * cut,
    )


def _stop(data: bytes, start: int, limit: int) -> int:
    timing = _TIMING.search(data, start, limit)
    return start + len(data[start : timing.start() if timing else limit].rstrip())
