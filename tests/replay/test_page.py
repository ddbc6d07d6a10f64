"""The viewer in real Chromium. The page's clock is Playwright's, so no test depends on this machine's speed."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from touchline.core.game import Outcome
from touchline.experiments.arenas.embedded import EmbeddedArena
from touchline.experiments.arenas.seeds import Purpose, game_seeds
from touchline.experiments.report.showcase import record_games
from touchline.experiments.training import train
from touchline.learning.advice import parse_advice
from touchline.learning.functions.linear import Model
from touchline.learning.kbkr.learner import Settings
from touchline.protocol.logs.log import FRAME, PRESENT, Log, Message
from touchline.replay.analysis import Analysis
from touchline.replay.events import Event
from touchline.replay.page import ENDINGS, render_page
from touchline.soccer.tasks import load_task

SETUP = load_task("breakaway-3v2")
RULES = """
IF timeLeft >= 0 THEN prefer moveAhead over moveAway
IF timeLeft >= 0 THEN prefer moveAway over moveAhead
IF timeLeft < 1 THEN prefer moveLeft over moveRight
"""
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>{{7*7}}'\"&amp;"
WHITE, GOLD, BLUE = [255, 255, 255], [255, 210, 63], [98, 182, 255]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page's text. The test fails if the page complains, or asks for anything but itself."""
    page, complaints, path = browser.new_page(viewport={"width": 1300, "height": 900}), [], tmp_path / "page.html"
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
    page.clock.install(time=0)
    page.clock.pause_at(3600)

    def show(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        page.wait_for_function("[...document.querySelectorAll('canvas')].every((canvas) => canvas.width !== 300)")
        return page

    yield show
    page.close()
    assert not complaints


def match(count=300, events=(), **details):
    """Two rows of players stand still, while the ball rolls along y = 10 at a tenth of a metre a cycle."""
    frames = np.zeros(count, FRAME)
    frames["time"] = 1 + np.arange(count)
    frames["ball_pos"] = np.arange(count) % 900 / 10 - 45 + 10j
    frames["players"]["pos"] = np.tile(np.arange(-40, 41, 8), 2) + np.repeat([-20j, 25j], 11)
    frames["players"]["state"] = PRESENT
    log = Log("text v6", ("Reds", "Blues"), frames=frames, mode=np.full(count, "play_on"), scores=np.zeros((count, 2)))
    return Analysis(replace(log, **details), None, list(events), [], playing=np.ones(count, bool))


def passing(frame, slot, other, outcome="complete"):
    return Event(frame, "pass", slot // 11, slot, 0j, frame + 5, 0j, outcome, other)


def colour(page, canvas, place, shift=0):
    """`shift` pixels left of a place, on a canvas that shows the whole pitch: 113 m by 77 m with its margins."""
    return page.locator(canvas).evaluate(
        """(canvas, [x, y, shift]) => {
            const scale = Math.min(canvas.width / 113, canvas.height / 77);
            const pixel = [canvas.width / 2 + x * scale - shift, canvas.height / 2 + y * scale];
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, ...pixel.map((at) => -Math.floor(at)));
            return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
        }""",
        [place.real, place.imag, shift],
    )


def cycle_after(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return int(page.locator(".clock").text_content().removeprefix("cycle "))


def test_a_full_match_takes_under_five_megabytes_and_size_grows_with_length():
    events = [passing(frame, 1, 2) for frame in range(0, 6000, 6)]
    full, tenth = (len(render_page(match(count, events[: count // 6])).encode()) for count in (6000, 600))
    assert full < 5e6
    assert full < 10 * tenth


def test_the_ball_and_the_players_are_drawn_where_the_log_has_them(show):
    page = show(render_page(match()))
    assert cycle_after(page, "z", "End") == 300
    assert colour(page, ".pitch", -15.1 + 10j) == WHITE
    assert colour(page, ".pitch", -45 + 10j) != WHITE
    assert colour(page, ".pitch", 16 - 20j, shift=5) == pytest.approx(GOLD, abs=40)
    assert colour(page, ".pitch", -24 + 25j, shift=5) == pytest.approx(BLUE, abs=40)


def test_keys_and_the_slider_move_through_the_game(show):
    page = show(render_page(match(events=[passing(50, 0, 1), passing(120, 12, 3, "intercepted")])))
    assert cycle_after(page, "ArrowLeft") == 1
    assert cycle_after(page, "ArrowRight", "ArrowRight", "Shift+ArrowRight", "ArrowLeft") == 12
    assert [cycle_after(page, key) for key in "]]][["] == [51, 121, 121, 51, 51]
    page.get_by_label("Events", exact=True).select_option(index=1)
    assert cycle_after(page) == 121
    expect(page.locator(".list option")).to_contain_text(["pass, Reds 1 to 2", "pass, Blues 2, intercepted"])
    page.get_by_label("Time", exact=True).fill("200")
    assert cycle_after(page, "ArrowRight") == 202


def test_play_runs_at_ten_cycles_a_second_times_the_speed_and_stops_at_the_end(show):
    page = show(render_page(match(80)))
    page.keyboard.press(" ")
    page.clock.run_for(1070)
    assert cycle_after(page, " ") == 11
    page.clock.run_for(1000)
    assert cycle_after(page, "+", "+", " ") == 11
    page.clock.run_for(530)
    assert cycle_after(page) == 31
    page.clock.run_for(1500)
    assert cycle_after(page) == 80
    page.get_by_label("Play", exact=True).click()
    assert cycle_after(page) == 1


def test_the_maps_show_the_chosen_player_and_count_complete_passes(show):
    events = [passing(1, 0, 1), passing(9, 1, 0), passing(20, 0, 1), passing(30, 0, 12, "intercepted")]
    page = show(render_page(match(events=events)))
    expect(page.locator(".pairs")).to_have_text("3 complete: 1 → 2 (2), 2 → 1 (1).")
    page.get_by_label("Whose passes").select_option("Blues")
    expect(page.locator(".pairs")).to_have_text("No complete passes.")

    def is_hot(place):
        red, green, _ = colour(page, ".heat canvas", place)
        return red > green

    assert is_hot(-30 + 10j) and not is_hot(-24 + 25j)
    page.get_by_label("Whose heat map").select_option("Blues 3")
    assert is_hot(-24 + 25j) and not is_hot(-30 + 10j)


def test_names_and_messages_stay_text(show):
    said = {"teams": (HOSTILE, "<b>"), "messages": (Message(5, HOSTILE),), "notes": (HOSTILE,)}
    analysis = match(events=[passing(3, 0, 1)], mode=np.full(300, HOSTILE), **said)
    page = show(render_page(analysis, name=HOSTILE))
    assert page.locator("img").count() == 0
    assert HOSTILE in page.title()
    for part in ("h1", "header b", ".team.side-0", ".status", ".list .message", ".list .pass", ".passes select"):
        assert HOSTILE in page.locator(part).text_content()


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_log_with_next_to_nothing_in_it_opens(show, count):
    analysis = match(count)
    players = analysis.log.players
    players["state"][:, 1:] = 0
    players["stamina"] = players["view_angle"] = players["neck"] = np.nan
    players["pos"] = 1e9
    page = show(render_page(analysis))
    if count:
        assert cycle_after(page, *"][pn,.b ", "End") == count
        page.clock.run_for(300)
    else:
        expect(page.get_by_text("Nothing to play")).to_be_visible()


def test_a_decision_shows_its_q_values_advice_and_beliefs(show):
    advice = parse_advice(RULES, SETUP.task).advice
    blank = Model.untrained(advice)
    model = replace(blank, weights=np.random.default_rng(0).normal(0, 0.01, blank.weights.shape))
    analysis, noted = record_games(SETUP, "noisy", model.policy(), range(3), advice)
    labels = [f"{HOSTILE}{i}" for i in range(3)]
    page = show(render_page(analysis, replace(noted, rule_labels=np.array(labels))))
    page.get_by_text("Beliefs and features").click()
    expect(page.locator(".features tr")).to_have_count(len(SETUP.task.features))

    for index in range(4):
        assert cycle_after(page) == noted.cycle[index]
        q = dict(zip(SETUP.task.actions, model.q_values(noted.features)[index], strict=True))
        assert page.locator(".choice").text_content() == f"attackers {noted.actor[index]} chose {max(q, key=q.get)}"
        assert page.locator(".q li").all_text_contents() == [f"{name}{value:.3f}" for name, value in q.items()]
        verdicts = ["Q agrees", "Q disagrees"][:: 1 if q["moveAhead"] > q["moveAway"] else -1]
        assert page.locator(".advice summary").all_text_contents() == [verdicts[i] + labels[i] for i in range(2)]
        name, *places = page.locator(".beliefs tr").last.locator("td").all_text_contents()[:3]
        believed, true = ([float(number) for number in place.split(",")] for place in places)
        goalie = analysis.log.players["pos"][noted.frames(analysis.log)[index], 12]
        assert name == "goalie"
        assert believed == pytest.approx(noted.believed[index, -1], abs=0.051)
        assert true == pytest.approx([goalie.real, goalie.imag], abs=0.056)
        page.keyboard.press(".")


def test_play_rests_on_an_ending_and_goes_on_to_the_next_game(show):
    analysis, noted = record_games(SETUP, "full", "hand-coded", range(2))
    first, second = analysis.episodes
    page = show(render_page(analysis, noted))
    expect(page.locator(".q-note")).to_have_text("This choice was made without recorded Q-values")
    page.get_by_label("Time", exact=True).fill(str(first.last - 2))
    page.keyboard.press("k")
    page.clock.run_for(700)
    expect(page.locator(".banner")).to_be_visible()
    expect(page.locator(".banner")).to_have_text(ENDINGS[first.ending])
    page.clock.run_for(600)
    assert cycle_after(page, "k") == analysis.log.time[second.first]
    assert cycle_after(page, "p") == analysis.log.time[first.first]
    expect(page.locator(".banner")).to_be_hidden()


def test_a_report_plays_the_games_that_its_models_really_play(show, tmp_path):
    run = train(SETUP, 20, tmp_path / "run", settings=Settings(batch_games=10))
    page = show((run.folder / "report.html").read_text(encoding="utf-8"))
    before, after = page.locator(".viewer").all()
    expect(before.locator(".q-note")).to_contain_text("all equal")
    waiting = before.locator(".status").text_content()

    games = EmbeddedArena(SETUP).play(run.model().policy(), game_seeds(Purpose.TESTING, 0, 9))
    goals = sum(game.ending == Outcome.SCORED for game in games)
    expect(page.get_by_role("heading", name="After 20 games")).to_contain_text(f"{goals / 9:.2f} goals per game")
    after.locator(".pitch").press("Home")
    for number, game in enumerate(games, 1):
        page.keyboard.press("n")
        assert after.locator(".status").text_content() == f"game {number} of 9 · 0.0 s"
        page.keyboard.press("." if game.cycle[0] else "Shift")
        assert after.locator(".choice code").text_content() == SETUP.task.actions[game.action[0]]
    assert before.locator(".status").text_content() == waiting
