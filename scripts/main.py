"""The `touchline` command: how each way of ending becomes a message and an exit status.

It imports next to nothing, since a Ctrl-C before `main` has begun would show a traceback.
"""

import _thread
import atexit
import gc
import os
import signal
import sys
import threading

from touchline.core.errors import InputError, RecordingError, TouchlineError


def main() -> None:
    """Run the command line. Typer itself exits with 2 on bad usage, 130 on Ctrl-C and 1 on a closed pipe."""
    # The matrices here are too small to gain from threads, and starting a pool slows every import of NumPy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes a great many objects that all stay. Searching them for garbage, again and again and then
    # at exit, would be a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    debugging = bool(os.environ.get("TOUCHLINE_DEBUG"))
    signals: list[int] = []

    def unwind(number: int, _: object) -> None:
        """As on Ctrl-C, so that servers are stopped and the report is written."""
        signals.append(number)
        raise KeyboardInterrupt

    def on_unraisable(lost: "sys.UnraisableHookArgs") -> None:
        """The compiler runs many finalisers and callbacks, in which Python would print a Ctrl-C and carry on."""
        if lost.exc_type is KeyboardInterrupt:
            signals.append(signal.SIGINT)
            again = threading.Timer(0.05, _thread.interrupt_main)
            again.daemon = True
            again.start()
        elif debugging:
            sys.__unraisablehook__(lost)

    signal.signal(signal.SIGTERM, unwind)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup has it ignored
        signal.signal(signal.SIGHUP, unwind)
    sys.unraisablehook = on_unraisable
    try:
        from touchline.scripts.app import app
        from touchline.scripts.output import tolerate_any_encoding

        tolerate_any_encoding()
        app(prog_name="touchline")
    except KeyboardInterrupt:  # before Typer has begun to catch it
        signals.append(signal.SIGINT)
    except Exception as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            # Numba wraps a Ctrl-C that arrives while compiled code is returning.
            signals.append(signal.SIGINT)
        if debugging:
            raise
        if not signals or isinstance(error, RecordingError):
            status, message = _explain(error)
            print(message, file=sys.stderr, flush=True)
            sys.exit(status)
    finally:
        if signals:
            sys.exit(128 + signals[0])


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, TouchlineError):
        return (2 if isinstance(error, InputError) else 1), f"Error: {error}"
    if isinstance(error, OSError):
        return 1, f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    if place := _in_users_class(error):
        return 1, f"Error: {place} failed with {type(error).__name__}: {error}. TOUCHLINE_DEBUG=1 shows the traceback."
    return 1, (
        f"Error: a fault in touchline itself ({type(error).__name__}: {error}). "
        "Please report it, with the traceback that TOUCHLINE_DEBUG=1 shows."
    )


def _in_users_class(error: Exception) -> str | None:
    """The last line that the error passed through in somebody's subclass of ours, such as a transfer method."""
    from traceback import walk_tb

    place = None
    for frame, line in walk_tb(error.__traceback__):
        own, *bases = (cls.__module__ for cls in type(frame.f_locals.get("self")).__mro__)
        is_users = own == frame.f_globals.get("__name__") and not own.startswith("touchline.")
        if is_users and any(base.startswith("touchline.") for base in bases):
            place = f"{frame.f_code.co_qualname} ({frame.f_code.co_filename}, line {line})"
    return place
