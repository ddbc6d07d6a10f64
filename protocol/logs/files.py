"""Open a log, plain or gzipped, and tell its format from its content."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from touchline.core.errors import InputError
from touchline.protocol.logs import episodes, rcg_json, rcl
from touchline.protocol.logs.builder import CUT, NOT_CLOSED
from touchline.protocol.logs.log import Log
from touchline.protocol.logs.rcg_binary import read_binary
from touchline.protocol.logs.rcg_text import read_text

# After unpacking. A full match is about 25 MB as text and 50 MB as JSON.
MAX_BYTES = 1_000_000_000
_BLOCK = 2**20
_HEAD = 4096
_KINDS = "Give a game log (.rcg, versions 2 to 6 or JSON), a command log (.rcl) or an episode log (.kwy, .hfo)."


class NotALog(InputError):
    """The file is in none of the formats."""


def read_log(path: str | Path) -> Log:
    """Read all that is whole in a log. Its `notes` say what was not."""
    try:
        with open(path, "rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            reader, data, cut = _load(gzip.GzipFile(fileobj=file) if packed else file, Path(path).stat().st_size)
        log = reader(data)
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: its gzip packing is damaged. Get a fresh copy.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except InputError as error:
        raise type(error)(f"Cannot read {path}: {error}") from None
    if cut and CUT not in log.notes:
        return replace(log, notes=(*(note for note in log.notes if note != NOT_CLOSED), CUT))
    return log


def _load(stream: io.BufferedIOBase, size_on_disk: int) -> tuple[Callable[[bytes], Log], bytes, bool]:
    """The reader for a stream, its content, and whether its packing was cut short. The start decides on the rest."""
    content, reader, cut = io.BytesIO(), None, False
    try:
        while block := stream.read1(_BLOCK):
            content.write(block if content.tell() else block.removeprefix(codecs.BOM_UTF8).lstrip())
            if reader is None and content.tell() >= _HEAD:
                reader = _reader_for(content.getvalue()[:_HEAD])
            if max(content.tell(), size_on_disk if reader else 0) > MAX_BYTES:
                raise InputError(
                    f"it holds over {MAX_BYTES // 10**6:,} MB, which is the limit. Record fewer games to a log."
                )
    except EOFError:
        cut = True
    data = content.getvalue()
    return reader or _reader_for(data), data, cut


def _reader_for(head: bytes) -> Callable[[bytes], Log]:
    if m := re.match(rb"ULG([456])\s*?(?:\n|\Z)", head):
        return partial(read_text, version=int(m[1]))
    if m := re.match(rb"ULG([\x02\x03])", head):
        return partial(read_binary, version=m[1][0])
    if head.startswith(b"[") and rcg_json.RECORD.match(head[1:].lstrip()):
        return rcg_json.read_json
    if b"\n" not in head and re.match(rb"(ULG\d|# Keepers|# Offense|\d+[,\t])[^\r]*\r.", head):
        raise InputError("its lines end in carriage returns alone. Save it with Unix or Windows line ends.")
    if rcl.LINE.search(head) and re.match(rb"\d+(,\d+)?\t", head):
        return rcl.read_commands
    if episodes.START.match(head):
        return episodes.read_episodes
    start = f"it starts with {str(head[:24])[1:]}" if head else "it is empty"
    raise NotALog(f"{start}, so it is not a soccer server's log. {_KINDS}")
