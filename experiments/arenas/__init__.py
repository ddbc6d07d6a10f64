"""Choosing where games are played: in the embedded simulator, live on a server, or in a Gymnasium environment."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

from touchline.core.policy import Arena
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.options import MAX_SERVERS, ArenaOptions
from touchline.experiments.domains import Domain
from touchline.learning.rules import Advice
from touchline.soccer.tasks import Setup

__all__ = ["MAX_SERVERS", "ArenaOptions", "open_arena"]


@contextmanager
def open_arena(
    setup: Domain,
    options: ArenaOptions = ArenaOptions(),  # noqa: B008 (it is frozen)
    notify: Callable[[str], None] = lambda _: None,
    advice: Advice | Mapping[str, Advice] | None = None,
) -> Iterator[Arena]:
    """Start the servers and players for a task, and stop them afterwards. `notify` takes sentences for the user.

    A recording notes which of the rules in `advice` applied to each decision. Several roles have theirs by name.
    """
    options.check_for(setup)
    if not isinstance(setup, Setup):
        from touchline.experiments.arenas.environment import GymArena  # Gymnasium is an extra

        with closing(GymArena(setup)) as environment:
            yield environment
        return
    if options.is_in_process:
        yield EmbeddedArena(setup, options.vision, options.threads)
        return
    # Imported here, so that an embedded run starts without asyncio and the launchers.
    from touchline.experiments.arenas.live.servers import open_live_arena

    advised = {setup.role: advice} if isinstance(advice, Advice) else advice or {}
    with open_live_arena(setup, options, notify, advised) as arena:
        yield arena
