"""Where any server's logs go: written in a private folder, then moved into the user's without overwriting a file."""

import itertools
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from touchline.core.errors import InputError

# The official server's configuration file, in its private folder. Its own are named *.conf.
OPTIONS_FILE = "touchline.options"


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


def clear_folder(folder: Path, log_dir: str | None) -> None:
    """Remove a server's private folder, after taking out its logs if they are to be kept."""
    if log_dir:
        _keep_logs(folder, Path(log_dir))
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
