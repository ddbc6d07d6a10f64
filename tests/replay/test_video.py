"""Videos are read back, by Pillow and by FFmpeg, and things are looked for where the log has them."""

import io
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence

from touchline.protocol.logs.log import FRAME, GOALIE, PRESENT, Log
from touchline.replay.analysis import Analysis
from touchline.replay.events import Episode
from touchline.replay.video import log_pictures, write_video
from touchline.soccer.tasks import load_task

WHITE, GOLD, VIOLET = (255, 255, 255), (255, 210, 63), (184, 146, 255)


@pytest.fixture
def match():
    """The ball rolls along y = 10 at two metres a frame, past a left player and the right goalie."""
    frames = np.zeros(5, FRAME)
    frames["time"], frames["ball_pos"] = 1 + np.arange(5), 2 * np.arange(5) + 20 + 10j
    frames["players"]["pos"][:, [0, 11]] = -30 - 25j, 44 + 0j
    frames["players"]["state"][:, [0, 11]] = PRESENT, PRESENT | GOALIE
    log = Log("rcg-v6", ("Reds", "Blues\n"), frames=frames, mode=np.full(5, "play_on"), scores=np.zeros((5, 2), int))
    return Analysis(log, None, [], [])


def colour_at(pixels, place, shift=0):
    """Under a caption of 32 rows, 640 rows show the pitch's 68 m and 3 m more on each side."""
    row, column = 32 + 320 + place.imag * 640 / 74, 480 + place.real * 640 / 74
    return pixels[round(row), round(column) + shift].tolist()


def decode(data, kind):
    if kind == "gif":
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))]
    import av

    return [frame.to_ndarray(format="rgb24") for frame in av.open(io.BytesIO(data)).decode(video=0)]


@pytest.mark.parametrize("kind", ["gif", "mp4"])
def test_each_frame_shows_the_ball_and_the_players_where_they_are_and_no_trail(match, kind):
    if kind == "mp4":
        pytest.importorskip("av")
    write_video(file := io.BytesIO(), log_pictures(match, np.arange(5)), kind)
    pictures = decode(file.getvalue(), kind)
    assert len(pictures) == 5
    for frame, pixels in enumerate(pictures):
        is_white = [colour_at(pixels, x + 10j) == pytest.approx(WHITE, abs=30) for x in range(20, 30, 2)]
        assert is_white == [i == frame for i in range(5)]
        assert colour_at(pixels, -30 - 25j, -5) == pytest.approx(GOLD, abs=45)
        assert colour_at(pixels, 44 + 0j, -5) == pytest.approx(VIOLET, abs=45)


@pytest.mark.parametrize("kind", ["gif", "mp4"])
def test_each_picture_is_let_go_once_it_is_written(kind):
    if kind == "mp4":
        pytest.importorskip("av")
    given, file, sizes = [], io.BytesIO(), []

    def pictures():
        for seed in range(20):
            given.append(weakref.ref(pixels := np.random.default_rng(seed).integers(256, size=(32, 32, 3), dtype="u1")))
            assert sum(picture() is not None for picture in given) <= 2
            sizes.append(file.tell())
            yield pixels

    write_video(file, pictures(), kind)
    assert len(decode(file.getvalue(), kind)) == 20
    assert kind == "mp4" or sizes == sorted(set(sizes))  # an encoder of MP4 looks some frames ahead


def test_what_has_no_place_is_left_out_of_the_picture(match):
    match.log.frames["ball_pos"][0], match.log.players["body"][0, 0] = complex("nan"), np.inf
    match.log.players["pos"][0, 11] = 1e300
    (pixels,) = log_pictures(match, np.array([0]))
    assert colour_at(pixels, -30 - 25j, -5) == pytest.approx(GOLD, abs=45)
    assert not (pixels == VIOLET).all(axis=2).any()


def test_the_frames_between_a_tasks_games_are_left_out(match):
    task = replace(
        match, setup=load_task("breakaway-2v1"), episodes=[Episode(0, 1, None, 0, 0), Episode(4, 4, None, 0, 0)]
    )
    assert [pixels.shape for pixels in log_pictures(task, np.arange(5))] == [(512, 480, 3)] * 3
