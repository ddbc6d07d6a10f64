"""What every soccer environment can be given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from touchline.core.errors import InputError
from touchline.core.policy import AnyPolicy
from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.gym.observations import OBSERVATIONS
from touchline.soccer.tasks import Setup, load_task

ACTIONS = ("skills", "commands")
RENDER_MODES = ("rgb_array", "rgb_array_list")


@dataclass(frozen=True)
class EnvOptions:
    """From `field` to `threads`, these are the options of `touchline play`."""

    task: str
    roles: str | Sequence[str] | None = "all"  # the caller's roles or seats; None for the player with the ball
    observation: str = "features"
    actions: str = "skills"
    policies: Mapping[str, AnyPolicy] | None = None  # for the other roles or seats, as in `play_seats`
    field: float | None = None
    opponents: str | Sequence[str] | None = None
    physics: Mapping[str, object] | None = None
    vision: str = "noisy"
    server: str = "embedded"
    image: str | None = None
    watch: bool = False
    record: Path | str | None = None
    threads: int | None = None
    render_mode: str | None = None

    def __post_init__(self) -> None:
        for name, known in (("observation", OBSERVATIONS), ("actions", ACTIONS)):
            if getattr(self, name) not in known:
                raise InputError(f"There is no {name}={getattr(self, name)!r}. Choose from {', '.join(known)}.")
        if self.render_mode not in (None, *RENDER_MODES):
            raise InputError(
                f"There is no render_mode {self.render_mode!r}. Give {' or '.join(RENDER_MODES)}, "
                "or watch=True for the monitor."
            )
        if self.observation == "senses" and self.vision == "full":
            raise InputError("With full vision a player is told the state, and needs no sights. Observe its belief.")

    @property
    def arena(self) -> ArenaOptions:
        record = None if self.record is None else Path(self.record)
        return ArenaOptions(self.server, self.vision, self.image, watch=self.watch, record=record, threads=self.threads)

    def load(self) -> Setup:
        setup = load_task(self.task, self.field, physics=self.physics, opponents=self.opponents)
        self.arena.check_for(setup)
        return setup
