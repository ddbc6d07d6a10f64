"""Errors whose message is meant for the user: the cause, then the way out."""


class TouchlineError(Exception):
    """Something failed while running. The command exits with status 1."""


class InputError(TouchlineError, ValueError):
    """The user's options, files or arguments are at fault. The command exits with status 2."""


class RecordingError(TouchlineError):
    """A recording could not be written whole. It is reported even after Ctrl-C, which is how many recordings end."""
