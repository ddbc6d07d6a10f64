"""Where any server's logs go: written in a private folder, then moved into the user's without overwriting a file."""

import itertools
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from touchline.core.errors import InputError, RecordingError

# The official server's configuration file, in its private folder. Its own are named *.conf.
OPTIONS_FILE = "touchline.options"
# The exit status by which a server's process says that it could not write the logs.
LOGS_CUT_SHORT = 3


def log_folder(log_dir: Path | str | None) -> str | None:
    """The full path of the folder for logs, made if need be, or None for none."""
    if log_dir is None:
        return None
    folder = Path(log_dir).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {log_dir} for logs ({error.strerror}). Choose another.") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write logs in {log_dir}. Choose another folder.")
    return str(folder)


def cut_short(log_dir: Path | str, error: OSError) -> RecordingError:
    """What to tell the user when a write in the folder for logs has failed."""
    return RecordingError(
        f"The logs in {log_dir} are cut short: {error.strerror}. Make room there, or record in another folder."
    )


def check_room(folder: Path) -> None:
    """Raise RecordingError if a private folder takes no more data. The official server would say nothing."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(8192))  # As much as the server buffers for a log.
    except OSError as error:
        raise cut_short(folder.parent, error) from None


def clear_folder(folder: Path, log_dir: str | None) -> None:
    """Remove a server's private folder, after taking out its logs if they are to be kept."""
    if log_dir:
        try:
            _keep_logs(folder, Path(log_dir))
        except OSError as error:
            raise RecordingError(f"The logs could not be moved out of {folder}: {error.strerror}.") from None
    shutil.rmtree(folder)


def _keep_logs(folder: Path, log_dir: Path) -> None:
    """Move the server's logs out of its folder. If a name is taken, all of them get the same new number."""
    logs = [path for path in folder.iterdir() if path.suffix != ".conf" and path.name != OPTIONS_FILE]
    for number in itertools.count(1):
        mark = f"-{number}" if number > 1 else ""
        targets = [log_dir / mark.join(_split_name(log)) for log in logs]
        with ExitStack() as claimed, suppress(FileExistsError):
            for target in targets:
                target.touch(exist_ok=False)
                claimed.callback(target.unlink)
            claimed.pop_all()
            break
    for log, target in zip(logs, targets, strict=True):
        log.replace(target)


def _split_name(log: Path) -> tuple[str, str]:
    ending = "".join(log.suffixes[-2:]) if log.suffix == ".gz" else log.suffix
    return log.name.removesuffix(ending), ending
