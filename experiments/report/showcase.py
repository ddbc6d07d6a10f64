"""Games from before a run's learning and from after it, for its report to play."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import median_low
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from touchline.core.game import Game
from touchline.core.policy import AnyPolicy
from touchline.core.records import KICK, LEFT, Records
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.live.recording import Notebook
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.domains import GYM
from touchline.experiments.run import Run
from touchline.experiments.run.format import FIRST_MODEL
from touchline.experiments.run.policies import policy_advice
from touchline.learning.rules import Advice
from touchline.protocol.logs import log as logs
from touchline.replay.analysis import Analysis
from touchline.replay.decisions import Decisions
from touchline.replay.events import Episode
from touchline.replay.page import render_viewer
from touchline.soccer.tasks import Setup
from touchline.soccer.tasks.catalogue import is_loaded
from touchline.soccer.vision import view_angle

_GAMES = 9
# No further game is begun after so many cycles, since good keepers can hold the ball for minutes.
_ENOUGH_CYCLES = 1000


class Showing(NamedTuple):
    viewer: Markup
    scores: list[float]


def before_and_after(run: Run) -> list[Showing]:
    """The first test games of the run's seed, by its first model and by its last. None of a gym: task, nor of a user's
    whose module would have to be imported."""
    settings = run.manifest.settings
    if settings.task.startswith(GYM) or not is_loaded(settings.task):
        return []
    setup = run.domain()
    assert isinstance(setup, Setup)
    if not (run.folder / FIRST_MODEL).exists():
        return []
    advice = policy_advice(str(run.folder.absolute()), setup) or Advice(setup.task)
    seeds = game_seeds(Purpose.TESTING, settings.seed, _GAMES)
    showings = []
    for model in (run.model(FIRST_MODEL), run.model()):
        analysis, decisions = record_games(setup, settings.vision, model.policy(), seeds, advice)
        scores = decisions.game_score.tolist()
        typical = analysis.episodes[scores.index(median_low(scores))]
        showings.append(Showing(render_viewer(analysis, decisions, opening=typical.first), scores))
    return showings


def record_games(
    setup: Setup, vision: str, policy: AnyPolicy, seeds: Sequence[int], advice: Advice | None = None
) -> tuple[Analysis, Decisions]:
    """Play on the embedded server a cycle at a time, and keep what a recording would hold."""
    matches, notebook = EmbeddedMatches(setup, vision), Notebook(setup, advice)
    worlds: list[bytes] = []
    games: list[tuple[int, Game]] = []
    for seed in takewhile(lambda _: len(worlds) <= _ENOUGH_CYCLES, seeds):
        matches.begin({setup.role: policy}, seed)
        ended = None
        while ended is None:
            worlds.append(matches.worlds.tobytes())
            notebook.note(matches, ended := matches.step())
        games.append((len(worlds) - 1, ended[setup.role]))
    log = _log(setup, np.frombuffer(b"".join(worlds), matches.worlds.dtype))
    episodes = [Episode(last - game.cycles, last, game.ending, game.score, LEFT) for last, game in games]
    return Analysis(log, setup, [], episodes), notebook.decisions()


def _log(setup: Setup, worlds: Records) -> logs.Log:
    frames = np.zeros(len(worlds), logs.FRAME)
    frames["time"], frames["ball_pos"], frames["ball_vel"] = (
        worlds["time"],
        worlds["ball"]["pos"],
        worlds["ball"]["vel"],
    )
    shown, players = frames["players"], worlds["players"]
    for name in ("pos", "vel"):
        shown[name] = players["mover"][name]
    for name in ("body", "neck", "stamina", "effort", "recovery", "capacity"):
        shown[name] = players[name]
    shown["view_angle"] = np.array([view_angle(worlds[0].params, width) for width in range(3)])[players["width"]]
    kicked = (players["did"] == KICK) & players["succeeded"]
    shown["state"] = players["present"] * logs.PRESENT | players["goalie"] * logs.GOALIE | kicked * logs.KICKED
    return logs.Log(
        "embedded",
        (setup.roles[0], setup.roles[1]),
        frames=frames,
        mode=np.full(len(frames), "play_on"),
        scores=np.zeros((len(frames), 2), np.int64),
    )
