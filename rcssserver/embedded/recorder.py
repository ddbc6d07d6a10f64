"""The .rcg and .rcl files of one game."""

import time
from pathlib import Path

from touchline.protocol.messages.display import RCG_HEADER, Frame, write_rcg, write_rcl
from touchline.rcssserver.log_files import clear_folder


class Recorder:
    """Writes into a new folder. `close` moves the logs up to its parent, under their official names."""

    def __init__(self, folder: Path, parameters: list[bytes]) -> None:
        self._date = time.strftime("%Y%m%d%H%M%S")
        self._folder = folder
        folder.mkdir()
        self._game = (self._folder / "incomplete.rcg").open("wb")
        self._text = (self._folder / "incomplete.rcl").open("wb")
        self._game.write(RCG_HEADER + b"".join(message + b"\n" for message in parameters))
        self._last: Frame | None = None

    def show(self, frame: Frame) -> None:
        self._game.write(write_rcg(frame, self._last))
        self._last = frame

    def note(self, cycle: int, stopped: int, sender: bytes | None, text: bytes) -> None:
        self._text.write(write_rcl(cycle, stopped, sender, text))

    def close(self) -> None:
        self._game.close()
        self._text.close()
        teams = self._last.teams if self._last else (b"", b"")
        stem = f"{self._date}-" + "-vs-".join(f"{team.decode()}_0" if team else "null" for team in teams)
        for log in list(self._folder.iterdir()):
            log.rename(log.with_stem(stem))
        clear_folder(self._folder, str(self._folder.parent))
