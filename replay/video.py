"""A log's frames as a GIF or an MP4. Each picture is written as it is drawn, so a long video needs no more memory."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from touchline.core.errors import InputError
from touchline.core.records import BODY, MAX_PLAYERS, MAX_TEAM
from touchline.protocol.logs.log import GOALIE, PRESENT
from touchline.replay.analysis import Analysis
from touchline.replay.drawing import Pixels, captioned, palette, picture
from touchline.replay.page import ENDINGS, describe_mode, team_names

_CLEAR = 255  # in a GIF, the colour that leaves a pixel as it was


def log_pictures(analysis: Analysis, frames: NDArray[np.int64]) -> Iterator[Pixels]:
    """A picture of each of these frames, under the teams, the clock and the state of play.

    The frames between a task's games, in which the players are off the field, are left out unless there is no other.
    """
    log, teams, episodes = analysis.log, team_names(analysis.log), analysis.episode_of_frames()
    bodies = np.zeros(MAX_PLAYERS, BODY)
    bodies["side"], bodies["unum"] = np.divmod(np.arange(MAX_PLAYERS), MAX_TEAM)
    bodies["unum"] += 1
    for frame in (frames[episodes[frames] > 0] if episodes[frames].any() else frames).tolist():
        players, number = log.players[frame], episodes[frame]
        bodies["pos"], bodies["body"], bodies["goalie"] = players["pos"], players["body"], players["state"] & GOALIE
        score, status = "{} - {}".format(*log.scores[frame]), describe_mode(log.mode[frame], teams)
        if number:
            _, last, ending, *_ = analysis.episodes[number - 1]
            score, status = "v", f"game {number}" + (f": {ENDINGS[ending]}" if ending and frame == last else "")
        image = picture(analysis.setup, complex(log.ball_pos[frame]), bodies[players["state"] & PRESENT != 0])
        yield captioned(image, teams, score, f"{status}, cycle {log.time[frame]}")


def check_format(kind: str) -> None:
    if kind not in ("gif", "mp4"):
        raise InputError(f"A video is a GIF or an MP4, not {kind!r}. End its name in .gif or .mp4.")
    if kind == "mp4" and find_spec("av") is None:
        raise InputError("An MP4 needs PyAV. Run: pip install 'touchline[video]', or write a .gif, which does not.")


def write_video(file: BinaryIO, pictures: Iterable[Pixels], kind: str, fps: int = 10) -> None:
    """Write pictures of one size as a `gif` or an `mp4`. Ten frames a second is the speed of a real game."""
    check_format(kind)
    (_write_gif if kind == "gif" else _write_mp4)(file, pictures, fps)


def _write_gif(file: BinaryIO, pictures: Iterable[Pixels], fps: int) -> None:
    """Pillow's `save` would hold every frame. Each frame here has only the pixels that differ from the last."""
    before = None
    for pixels in pictures:
        image = Image.fromarray(pixels).quantize(palette=palette(), dither=Image.Dither.NONE)
        now = np.asarray(image)
        if before is None:
            image.putpalette(bytes(image.getpalette() or ()).ljust(3 * 256, b"\0"))
            file.writelines(GifImagePlugin.getheader(image, info={"loop": 0, "optimize": False})[0])
        else:
            image = Image.fromarray(np.where(now == before, np.uint8(_CLEAR), now))
        file.writelines(GifImagePlugin.getdata(image, duration=1000 / fps, transparency=_CLEAR, disposal=1))
        before = now
    file.write(b";")


def _write_mp4(file: BinaryIO, pictures: Iterable[Pixels], fps: int) -> None:
    import av

    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=fps, options={"preset": "veryfast"})
        encoder = stream.codec_context
        for pixels in pictures:
            if not encoder.is_open:
                encoder.height, encoder.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
