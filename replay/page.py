"""The viewer: an analysed log as one page that needs no other file and no network, or as a part of another page."""

import base64
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from touchline.core.game import Outcome
from touchline.protocol.logs import log as logs
from touchline.replay.analysis import Analysis
from touchline.replay.decisions import Decisions
from touchline.replay.touches import OFFENCES
from touchline.soccer.tasks import Setup

ENDINGS = {
    Outcome.SCORED: "scored",
    Outcome.TAKEN: "ball taken",
    Outcome.OUT: "ball out",
    Outcome.CAUGHT: "caught by the goalie",
    Outcome.TIME_UP: "time up",
    Outcome.CUT: "cut short",
    Outcome.ENDED: "terminated",
}
_SCRIPTS = ("game.js", "pitch.js", "timeline.js", "decision.js", "maps.js", "viewer.js")
_LONGEST_MESSAGE = 300
_BY_A_TEAM = (*OFFENCES, "goalie_catch_ball_", "penalty_miss_", "penalty_foul_", "penalty_taken_")
_MODE_WORDS = {"play_on": "in play", "time_over": "full time", "goalie_catch_ball": "catch", "foul_charge": "foul"}


def environment(package: str) -> Environment:
    """For the templates of this package. Whatever they are given is escaped."""
    return Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def render_page(analysis: Analysis, decisions: Decisions | None = None, name: str = "") -> str:
    """The whole page for a log of this name: the viewer, heat maps and a pass network."""
    log = analysis.log
    return (
        environment("touchline.replay")
        .get_template("page.html")
        .render(
            name=name,
            log=log,
            teams=team_names(log),
            notes=log.notes + analysis.notes,
            task=analysis.setup and analysis.setup.task,
            episodes=len(analysis.episodes),
            viewer=render_viewer(analysis, decisions, whole_page=True) if len(log.frames) else None,
            style=style(),
            script=script(),
        )
    )


def render_viewer(
    analysis: Analysis, decisions: Decisions | None = None, *, opening: int = 0, whole_page: bool = False
) -> Markup:
    """One viewer, of a log with frames. A page may hold several, between `style` and `script`.

    It opens at the first decision or episode from frame `opening` on.
    """
    data = _game(analysis) | {"opening": opening, "decisions": decisions and _decisions(analysis, decisions)}
    template = environment("touchline.replay").get_template("viewer.html")
    return Markup(template.render(data=data, whole_page=whole_page))


def embed(page: str, title: str) -> str:
    """A whole page as a notebook's output: in a frame as tall as itself, which keeps its styles and keys apart."""
    return environment("touchline.replay").get_template("embedded.html").render(page=page, title=title)


def style() -> Markup:
    return _asset("frame.css") + _asset("viewer.css")


def script() -> Markup:
    return Markup("\n").join(map(_asset, _SCRIPTS))


def _asset(name: str) -> Markup:
    return Markup((files("touchline.replay") / "templates" / name).read_text(encoding="utf-8"))


def _game(analysis: Analysis) -> dict[str, Any]:
    """Nine bytes for each player in each frame: places in centimetres, and angles in 256ths of a turn."""
    log, setup = analysis.log, analysis.setup
    slots = np.flatnonzero(log.present.any(axis=0))
    players = {name: log.players[name][:, slots] for name in ("pos", "body", "neck", "view_angle", "stamina", "state")}
    modes, mode = np.unique(log.mode, return_inverse=True)
    most_stamina = np.nan_to_num(players["stamina"], posinf=0).max(initial=1)
    return {
        "teams": team_names(log),
        "slots": slots.tolist(),
        "region": setup and _region(setup),
        "modes": [describe_mode(name, team_names(log)) for name in modes.tolist()],
        "hasStamina": bool(most_stamina > 1),
        "bits": {"present": logs.PRESENT, "kicked": logs.KICKED, "failed": logs.KICK_FAILED, "goalie": logs.GOALIE},
        "time": _pack(log.time, "i4"),
        "mode": _pack(mode, "u2"),
        "playing": _pack(analysis.playing, "u1"),
        "possession": _pack(analysis.possession, "i2"),
        "score": _pack(log.scores, "u2"),
        "ball": _pack(_pairs(log.ball_pos) * 100, "i2"),
        "pos": _pack(_pairs(players["pos"]) * 100, "i2"),
        "body": _angles(players["body"]),
        "head": _angles(players["body"] + players["neck"]),
        "cone": _pack(players["view_angle"] * 256 / 360, "u1"),
        "stamina": _pack(players["stamina"] * 255 / most_stamina, "u1"),
        "state": _pack(players["state"] & 0xFF, "u1"),
        "events": [
            [int(e.frame), e.kind, int(e.side), int(e.player), e.outcome, int(e.other)] for e in analysis.events
        ],
        "episodes": [
            [
                int(e.first),
                int(e.last),
                "unfinished" if e.ending is None else ENDINGS[e.ending],
                _result(setup, e.score),
            ]
            for e in analysis.episodes
        ],
        "messages": [
            [min(int(np.searchsorted(times, message.time)), len(times) - 1), message.text[:_LONGEST_MESSAGE]]
            for times in [np.ascontiguousarray(log.time)]
            for message in log.messages
            if not message.text.startswith("(team_graphic")  # a logo, in up to 256 tiles
        ],
    }


def team_names(log: logs.Log) -> tuple[str, str]:
    left, right = ("no team" if name == logs.NO_TEAM else name for name in log.teams)
    return left, right


def describe_mode(mode: str, teams: tuple[str, str]) -> str:
    """A play mode in words. Its last letter names the side that it favours, or else the side that is at fault."""
    name, team = mode, ""
    if mode.endswith(("_l", "_r")):
        name = mode[:-2]
        team = f" {'by' if mode.startswith(_BY_A_TEAM) else 'for'} {teams[mode.endswith('_r')]}"
    return _MODE_WORDS.get(name, name.replace("_", " ")) + team


def _region(setup: Setup) -> dict[str, Any]:
    left, right, end, half_width = map(float, setup.region)
    return {
        "box": [left, -half_width, right, half_width],
        "end": end,
        "hasGoal": setup.spec.has_goal,
    }


def _result(setup: Setup | None, score: float) -> str:
    """What an episode's ending does not already say."""
    if setup is None or setup.spec.has_goal:
        return ""
    return f"{score:.1f} {setup.task.score_name}"


def _decisions(analysis: Analysis, decisions: Decisions) -> dict[str, Any] | None:
    frames = decisions.frames(analysis.log)
    rows = frames >= 0
    if not rows.any():
        return None
    landmarks = analysis.setup.spec.landmarks() if analysis.setup else {}
    places = {name: [place.real, place.imag] for name, place in landmarks.items()}
    return {
        "learningSide": decisions.side,
        "side": decisions.actor_side,
        "places": places,
        "featureNames": decisions.feature_names.tolist(),
        "actionNames": decisions.action_names.tolist(),
        "objectNames": decisions.object_names.tolist(),
        "ruleLabels": decisions.rule_labels.tolist(),
        "ruleTexts": decisions.rule_texts.tolist(),
        "verdicts": _pack(decisions.rule_verdicts(), "i1"),
        "frame": _pack(frames[rows], "i4"),
        "actor": _pack(decisions.actor[rows], "u1"),
        "action": _pack(decisions.action[rows], "u1"),
        "explored": _pack(decisions.explored[rows], "u1"),
        "features": _pack(decisions.features[rows], "f4"),
        "believed": _pack(decisions.believed[rows], "f4"),
        "age": _pack(decisions.age[rows], "u2"),
        "q": _pack(decisions.q_values[rows], "f8"),
        "held": _pack(decisions.rule_held[rows], "u1"),
        "obeyed": _pack(decisions.rule_obeyed[rows], "u1"),
    }


def _pairs(points: NDArray[np.complex128]) -> NDArray[np.float64]:
    return np.stack([points.real, points.imag], axis=-1)


def _angles(degrees: NDArray[np.float64]) -> dict[str, str]:
    return _pack(np.rint(np.nan_to_num(degrees, posinf=0, neginf=0) % 360 * 256 / 360) % 256, "u1")


def _pack(values: ArrayLike, kind: str) -> dict[str, str]:
    """Numbers as the bytes of a JavaScript typed array. For a whole kind they are rounded and kept within its range."""
    array = np.asarray(values, np.float64)
    if not kind.startswith("f"):
        array = np.rint(np.nan_to_num(array).clip(np.iinfo(kind).min, np.iinfo(kind).max))
    return {"kind": kind, "base64": base64.b64encode(array.astype(f"<{kind}").tobytes()).decode()}
