"""From a task's name to its domain: soccer, or a Gymnasium environment."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeAlias

from touchline.core.errors import InputError
from touchline.soccer.tasks import Setup, load_task

if TYPE_CHECKING:
    from touchline.experiments.domains.environment import GymDomain

GYM = "gym:"

# Both have a `task`, a `field` and the names of their fixed `policies`, and `open_arena` takes either.
Domain: TypeAlias = "Setup | GymDomain"


def load_domain(
    name: str,
    field: float | None = None,
    *,
    physics: Mapping[str, object] | None = None,
    version: int | None = None,
    opponents: str | Sequence[str] | None = None,
) -> Domain:
    """A soccer task such as `breakaway-3v2`, or `gym:ID`, `gym:module:ID` or `gym:ID?argument=value,other=value`."""
    if not name.strip().lower().startswith(GYM):
        return load_task(name, field, physics=physics, version=version, opponents=opponents)
    if field is not None or physics or opponents:
        option = "--set" if physics else "--opponents" if opponents else "--field"
        raise InputError(f"{name} is not a soccer task, so leave out {option}.")
    if find_spec("gymnasium") is None:
        raise InputError(f"{name} needs Gymnasium, which is not installed. Run: pip install 'touchline[gym]'")
    from touchline.experiments.domains.environment import load_gym

    return load_gym(name)
