"""Games from before a run's learning and from after it, for its report to play."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import median_low
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from touchline.core.game import Game
from touchline.core.policy import RolePolicies
from touchline.core.records import KICK, LEFT, Records
from touchline.experiments.arenas.embedded import EmbeddedMatches
from touchline.experiments.arenas.live.recording import DecisionRecorder
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.arenas.soccer import by_role, join_seats
from touchline.experiments.domains import GYM
from touchline.experiments.run import Run
from touchline.experiments.run.format import FIRST_MODEL, MODEL
from touchline.experiments.run.policies import advice_by_role
from touchline.experiments.run.reader import find_run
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
    """The first test games of the run's seed, by its first model and by its last, with those of any roles that learned
    with it. None of a gym: task, nor if a user's module would have to be imported."""
    side = run.side()
    if not (is_self_contained(run) and all(own.has_model and (own.folder / FIRST_MODEL).exists() for own in side)):
        return []
    settings, setup = run.manifest.settings, run.domain()
    assert isinstance(setup, Setup)
    advice = advice_by_role(str(run.folder.absolute()), setup).get(setup.role)
    seeds = game_seeds(Purpose.TESTING, settings.seed, _GAMES)
    showings = []
    for name in (FIRST_MODEL, MODEL):
        policies = {own.role or setup.role: own.model(name).policy() for own in side}
        analysis, decisions = record_games(setup, settings.vision, policies, seeds, advice)
        scores = decisions.game_score.tolist()
        typical = analysis.episodes[scores.index(median_low(scores))]
        showings.append(Showing(render_viewer(analysis, decisions, opening=typical.first), scores))
    return showings


def is_self_contained(run: Run) -> bool:
    """Whether a run is of a soccer task that can be played against its opponents with no user's module imported."""
    task, copies = run.manifest.settings.task, [find_run(run.root.folder / name) for name in run.manifest.opponents]
    is_playable = all(copy and all(own.has_model for own in copy.members()) for copy in copies)
    return is_playable and not task.startswith(GYM) and is_loaded(task)


def record_games(
    setup: Setup, vision: str, policy: RolePolicies, seeds: Sequence[int], advice: Advice | None = None
) -> tuple[Analysis, Decisions]:
    """Play on the embedded server a cycle at a time, and keep what a recording would hold."""
    matches, recorder = EmbeddedMatches(setup, vision), DecisionRecorder(setup, advice)
    worlds: list[bytes] = []
    games: list[tuple[int, Game]] = []
    for seed in takewhile(lambda _: len(worlds) <= _ENOUGH_CYCLES, seeds):
        matches.begin(by_role(setup, policy), seed)
        ended = None
        while ended is None:
            worlds.append(matches.worlds.tobytes())
            recorder.note(matches, ended := matches.step())
        games.append((len(worlds) - 1, join_seats(setup, ended)))
    log = _log(setup, np.frombuffer(b"".join(worlds), matches.worlds.dtype))
    episodes = [Episode(last - game.cycles, last, game.ending, game.score, LEFT) for last, game in games]
    return Analysis(log, setup, [], episodes), recorder.decisions()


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
