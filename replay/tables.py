"""Events, positions and features as rows of CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from math import isnan

import numpy as np
from numpy.typing import NDArray

from touchline.core.records import MAX_TEAM
from touchline.core.task import Task
from touchline.protocol.logs.log import GOALIE, PRESENT
from touchline.replay.analysis import Analysis
from touchline.replay.events import NOBODY
from touchline.replay.features import States
from touchline.replay.summary import ending_name

Row = Sequence[str | float]

EVENT_COLUMNS = (
    *("log", "cycle", "frame", "kind", "outcome", "side", "team", "player", "x", "y"),
    *("end_cycle", "end_x", "end_y", "other_side", "other_player", "text"),
)
POSITION_COLUMNS = (
    *("log", "frame", "cycle", "episode", "mode", "object", "side", "team", "player"),
    *("x", "y", "vx", "vy", "body", "neck", "stamina"),
)
_FRAMES_AT_A_TIME = 500


def to_csv(rows: Iterable[Row]) -> bytes:
    """Text is quoted, and has an apostrophe put before it if a spreadsheet would take it for a formula."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode(errors="replace")


def event_rows(name: str, analysis: Analysis) -> list[Row]:
    """A log's episodes, events and messages, in the order of their cycles."""
    rows = sorted(_entries(analysis), key=lambda row: row["cycle"])
    return [[name, *(row.get(column, "") for column in EVENT_COLUMNS[1:])] for row in rows]


def _entries(analysis: Analysis) -> Iterator[dict[str, str | float]]:
    log, time = analysis.log, analysis.log.time.tolist()
    for (start, end, _), outcome in zip(log.episodes.tolist(), log.endings, strict=True):
        yield {"cycle": start, "kind": "episode", "outcome": outcome, "end_cycle": end}
    for first, last, ending, *_ in analysis.episodes:
        outcome = ending_name(ending)
        yield {"cycle": time[first], "frame": first, "kind": "episode", "outcome": outcome, "end_cycle": time[last]}
    for event in analysis.events:
        row: dict[str, str | float] = {"cycle": time[event.frame], "frame": event.frame, "kind": event.kind}
        row |= {"outcome": event.outcome, "side": "lr"[event.side], "team": log.teams[event.side]}
        row |= {"x": round(event.pos.real, 4), "y": round(event.pos.imag, 4), "end_cycle": time[event.end_frame]}
        row |= {"end_x": round(event.end_pos.real, 4), "end_y": round(event.end_pos.imag, 4)}
        if event.player != NOBODY:
            row["player"] = event.player % MAX_TEAM + 1
        if event.other != NOBODY:
            row |= {"other_side": "lr"[event.other // MAX_TEAM], "other_player": event.other % MAX_TEAM + 1}
        yield row
    for message in log.messages:
        if not message.text.startswith("(team_graphic"):
            yield {"cycle": message.time, "kind": "message", "text": message.text}


def position_rows(name: str, analysis: Analysis, frames: NDArray[np.int64]) -> Iterator[Iterator[Row]]:
    """The ball and each player on the pitch in each of these frames, some hundreds of frames at a time."""
    log, episodes = analysis.log, analysis.episode_of_frames()

    def rows(some: NDArray[np.int64]) -> Iterator[Row]:
        for frame in some.tolist():
            when = [name, frame, int(log.time[frame]), int(episodes[frame]) or "", str(log.mode[frame])]
            pos, vel = complex(log.ball_pos[frame]), complex(log.ball_vel[frame])
            yield [*when, "ball", "", "", "", *_cells(pos.real, pos.imag, vel.real, vel.imag), "", "", ""]
            players = log.players[frame][["state", "pos", "vel", "body", "neck", "stamina"]].tolist()
            for slot, (state, pos, vel, *others) in enumerate(players):
                if state & PRESENT:
                    side, index = divmod(slot, MAX_TEAM)
                    who = ["goalie" if state & GOALIE else "player", "lr"[side], log.teams[side], index + 1]
                    yield [*when, *who, *_cells(pos.real, pos.imag, vel.real, vel.imag, *others)]

    return (rows(frames[first : first + _FRAMES_AT_A_TIME]) for first in range(0, len(frames), _FRAMES_AT_A_TIME))


def _cells(*measures: float) -> Row:
    """One that the log's format lacks is empty."""
    return ["" if isnan(measure) else round(measure, 4) for measure in measures]


def feature_columns(task: Task, with_model: bool) -> Row:
    model = [*(f"Q({action})" for action in task.actions), "model_action"] if with_model else []
    return ["log", "episode", "cycle", "player", *(feature.name for feature in task.features), "action", *model]


def feature_rows(name: str, analysis: Analysis, states: States, q_values: NDArray[np.float64] | None) -> Iterator[Row]:
    assert analysis.setup is not None
    actions, cycles = analysis.setup.task.actions, analysis.log.time[states.frame]
    keys = np.column_stack([states.episode + 1, cycles, states.player % MAX_TEAM + 1])
    for i, features in enumerate(states.features.round(6)):
        model = [] if q_values is None else [*q_values[i].tolist(), actions[q_values[i].argmax()]]
        chosen = "" if states.action is None else actions[states.action[i]]
        yield [name, *keys[i].tolist(), *features.tolist(), chosen, *model]
