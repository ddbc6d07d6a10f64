"""Users' own code, named as `module:Name`: loading it, and naming it when it fails."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, TypeVar

from touchline.core.errors import InputError, TouchlineError

Base = TypeVar("Base")


def is_plugin(name: str) -> bool:
    """Whether a name has the form `module:Name`."""
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", name))


def load_plugin(name: str, what: str) -> Any:
    """The object called `module:Name`. Messages call it `what`, such as "policy"."""
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the {what} {name}: {error}. Is its folder on PYTHONPATH?") from error
    except Exception as error:
        raise InputError(f"Importing {name} failed with {type(error).__name__}: {error}.") from error


def check_subclass(found: object, base: type[Base], name: str, what: str) -> type[Base]:
    """`found`, if it is a subclass of `base` that defines all that it must."""
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name} is not a {what}. Derive it from {base.__module__}.{base.__name__}.")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise InputError(f"{name} does not define {', '.join(missing)}, as every {what} must.")
    return found


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """If `name` is a `module:Name`, put it and the failing line in the message of whatever goes wrong inside."""
    try:
        yield
    except Exception as error:
        if not is_plugin(name) or name in str(error):
            raise
        if isinstance(error, InputError):
            raise InputError(f"{name}: {error}") from error
        if isinstance(error, TouchlineError | BrokenPipeError):
            raise
        steps = traceback.walk_tb(error.__traceback__)
        module = name.partition(":")[0]
        own = [f"{f.f_code.co_filename}, line {line}" for f, line in steps if f.f_globals.get("__name__") == module]
        where = f" ({own[-1]})" if own else ""
        raise TouchlineError(f"{name} failed with {type(error).__name__}: {error}{where}.") from error
