"""All that is worked out from one log."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from touchline.core.errors import InputError
from touchline.protocol.logs import Log
from touchline.replay.episodes import find_episodes
from touchline.replay.events import Episode, Event
from touchline.replay.motion import find_placed, find_uncalled_goals, rolls
from touchline.replay.touches import find_events
from touchline.soccer.physics import TOUCH_LINE
from touchline.soccer.tasks import Setup


@dataclass(frozen=True, eq=False)
class Analysis:
    log: Log
    setup: Setup | None  # the task that was played, if any
    events: list[Event]
    episodes: list[Episode]
    # For each frame: whether the ball is in play, and the side that has it, or NOBODY.
    playing: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, np.bool_))
    possession: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    notes: tuple[str, ...] = ()

    def episode_of_frames(self) -> NDArray[np.int64]:
        """For each frame, the number from 1 of the episode that it is in, or 0."""
        numbers = np.zeros(len(self.log.frames), np.int64)
        for number, episode in enumerate(self.episodes, 1):
            numbers[episode.first : episode.last + 1] = number
        return numbers

    def select(self, cycles: tuple[int, int] | None = None, episode: int | None = None) -> NDArray[np.int64]:
        """The frames that lie within these cycles, both included, and in this episode. There is at least one."""
        time, chosen = self.log.time, np.ones(len(self.log.frames), np.bool_)
        if episode is not None:
            if not 1 <= episode <= len(self.episodes):
                has = f"has {len(self.episodes)}" if self.setup else "is of a match, which has none. Give --cycles"
                raise InputError(f"There is no episode {episode}: the log {has}.")
            chosen = self.episode_of_frames() == episode
        frames = np.flatnonzero(chosen if cycles is None else chosen & (cycles[0] <= time) & (time <= cycles[1]))
        if not len(frames):
            span = f"runs from cycle {time[chosen].min()} to {time[chosen].max()}" if chosen.any() else "has no frames"
            raise InputError(f"No frame lies in those cycles: the {'log' if episode is None else 'episode'} {span}.")
        return frames


def analyse(log: Log, setup: Setup | None = None) -> Analysis:
    """Analyse a log as a match, or as the games of a task."""
    playing, episodes, notes = log.mode == "play_on", [], []
    if setup is not None:
        placed = find_placed(log)
        episodes = find_episodes(log, setup, placed)
        playing = frames_in_play(log, episodes)
        doubtful = sum(not _ended_there(episode, placed) for episode in episodes)
        if doubtful or not episodes:
            found = f"{doubtful} of {len(episodes)} episodes do not end" if episodes else "No episode starts"
            notes.append(
                f"{found} as in {setup.task.name} on a field of {setup.field:g} m. "
                "If another was played, give its --task and --field."
            )
    elif (goals := find_uncalled_goals(log)).any():
        left, right = (goals.sum(axis=0) + log.score).tolist()
        log = replace(log, score=(left, right), scores=log.scores + goals.cumsum(axis=0))
        notes.append("The score includes goals that the server did not count, as it does not in Half Field Offense.")
    events, possession = find_events(log, setup, episodes, playing)
    return Analysis(log, setup, events, episodes, playing, possession, tuple(notes))


def frames_in_play(log: Log, episodes: list[Episode]) -> NDArray[np.bool_]:
    playing = np.zeros(len(log.frames), np.bool_)
    for episode in episodes:
        playing[episode.first : episode.last] = True
    return playing


def fits_task(analysis: Analysis) -> bool:
    """Whether most of the play lies in episodes that end as the task says. A match's does not."""
    log, placed = analysis.log, find_placed(analysis.log)
    moving = (log.mode == "play_on") & (rolls(log) > 0) & ~placed & (np.abs(log.ball_pos.imag) <= TOUCH_LINE)
    within = [moving[e.first : e.last + 1].sum() for e in analysis.episodes if _ended_there(e, placed)]
    return bool(within) and 2 * sum(within) >= moving.sum()


def _ended_there(episode: Episode, placed: NDArray[np.bool_]) -> bool:
    """Whether the log stops, or the players are moved, just after our referee's ending and not before."""
    after = placed[max(episode.last, episode.first + 1) : episode.last + 4]
    return episode.last + 4 > len(placed) or (episode.ending is not None and bool(after.any()))
