"""Read a referee's log of KeepAway (.kwy) or Half Field Offense (.hfo).

After some comments, each episode has a line with its number, start, end, length and ending.
"""

import io
import re

import numpy as np

from touchline.protocol.logs.builder import Damage, numbered
from touchline.protocol.logs.log import EPISODE_LINE, Log, Parameters

# Half Field Offense adds the shirt number of the player who had the ball, as in GOAL-11, or -1 if none had.
_EPISODE = re.compile(rb"\d+\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})\s+([A-Za-z_]{1,32})(?:--?\d+)?")
START = re.compile(rb"# (?:Keepers|Offense):|" + _EPISODE.pattern + rb"\s")
_REGION = re.compile(rb"# Region:\s+(\d+(?:\.\d+)?) x (\d+(?:\.\d+)?)\s")
_HFO_ENDINGS = {"GOAL": "scored", "CAPTURED_BY_DEFENSE": "taken", "OUT_OF_BOUNDS": "out", "OUT_OF_TIME": "time_up"}
_ENDINGS = {"t": "taken", "o": "out"} | _HFO_ENDINGS


def read_episodes(data: bytes) -> Log:
    """Forks of the server have further endings, which keep the fork's word."""
    rows, words, damage = [], [], Damage()
    for number, whole in numbered(io.BytesIO(data)):
        line, last = whole.strip(), not whole.endswith(b"\n")
        m = _EPISODE.fullmatch(line)
        word = m[4].decode() if m else ""
        cut = last and any(known.startswith(word) and known != word for known in _ENDINGS)
        if m and int(m[2]) - int(m[1]) == int(m[3]) and not cut:
            rows.append((int(m[1]), int(m[2]), _ENDINGS.get(word) == "taken"))
            words.append(word)
        elif line and not line.startswith(b"#"):
            damage.add(number, last)
    server_param: Parameters = {}
    if region := _REGION.search(data, 0, 1024):
        server_param = {"keepaway_length": float(region[1]), "keepaway_width": float(region[2])}
    return Log(
        "hfo" if data.startswith(b"# Offense:") or _HFO_ENDINGS.keys() & words else "kwy",
        score=(words.count("GOAL"), 0),
        server_param=server_param,
        episodes=np.array(rows, EPISODE_LINE),
        endings=tuple(_ENDINGS.get(word, word) for word in words),
        notes=tuple(damage.notes()),
    )
