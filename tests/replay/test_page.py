"""The viewer in real browsers. In play the page's clock is Playwright's, so no test depends on this machine's speed."""

import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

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

SETUP = load_task("breakaway-3v2", opponents="basic")
RULES = """
IF timeLeft >= 0 THEN prefer moveAhead over moveAway
IF timeLeft >= 0 THEN prefer moveAway over moveAhead
IF timeLeft < 1 THEN prefer moveLeft over moveRight
"""
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>{{7*7}}'\"&amp;"
WHITE, GOLD, BLUE = [255, 255, 255], [255, 210, 63], [98, 182, 255]


@pytest.fixture
def show(chromium, tmp_path):
    """Open a page's text. The test fails if the page complains, or asks for anything but itself."""
    page, complaints, path = chromium.new_page(viewport={"width": 1300, "height": 900}), [], tmp_path / "page.html"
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
        # Playwright draws a frame at each multiple of 16 ms, counting some real time from before its clock was paused.
        page.clock.run_for(16 - int(page.evaluate("performance.now()")) % 16)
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


def click(page, target):
    """As a person clicks: the button is down for 100 ms, in which the page's clock runs."""
    target.hover(force=True)
    page.mouse.down()
    page.clock.run_for(100)
    page.mouse.up()


def game_in_view(page):
    return int(page.locator(".status").text_content().split()[1])


@pytest.fixture(scope="module")
def advised():
    """Twelve games of random play, which has no Q-values, under the three rules."""
    return record_games(SETUP, "full", "random", range(12), parse_advice(RULES, SETUP.task).advice)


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
        assert page.locator(".q code").all_text_contents() == list(q)
        assert [*map(float, page.locator(".q span").all_text_contents())] == pytest.approx([*q.values()], abs=5e-4)
        verdicts = ["Q agrees", "Q disagrees"][:: 1 if q["moveAhead"] > q["moveAway"] else -1]
        expect(page.locator(".advice summary")).to_contain_text([verdicts[i] + labels[i] for i in range(2)])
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
    expect(page.locator(".q-note")).to_have_text("No Q-values were recorded")
    page.get_by_label("Time", exact=True).fill(str(first.last - 2))
    page.keyboard.press("k")
    page.clock.run_for(700)
    expect(page.locator(".banner")).to_be_visible()
    expect(page.locator(".banner")).to_have_text(ENDINGS[first.ending])
    page.clock.run_for(600)
    assert cycle_after(page, "k") == analysis.log.time[second.first]
    assert cycle_after(page, "p") == analysis.log.time[first.first]
    expect(page.locator(".banner")).to_be_hidden()


def test_in_play_a_click_in_the_list_lands_on_its_row_and_a_scrolled_list_stays(show):
    page = show(render_page(match(600, [passing(frame, 0, 1) for frame in range(20, 600, 2)])))
    rows, events = page.locator(".list option"), page.locator(".list")
    cycle_after(page, *"+++ ")
    page.clock.run_for(1500)
    expect(page.locator(".list .now")).to_be_in_viewport()
    assert events.evaluate("list => list.scrollTop") > 0
    events.evaluate("list => list.scrollTop = 3000")
    page.clock.run_for(200)
    assert events.evaluate("list => list.scrollTop") == 3000
    for row in (150, 150, 147):
        click(page, rows.nth(row))
        assert cycle_after(page) == 21 + 2 * row - 10  # a second before the pass
        page.clock.run_for(100)
        assert events.evaluate("list => list.selectedIndex") == row
    page.mouse.move(0, 0)
    cycle_after(page, "Home", "]")
    expect(rows.first).to_be_in_viewport()


@pytest.mark.parametrize("speed", ["1", "4", "16"])
def test_in_play_the_list_and_the_buttons_reach_the_game_that_they_name(show, advised, speed):
    page = show(render_page(*advised))
    page.get_by_label("Speed").select_option(speed)
    click(page, page.get_by_label("Play", exact=True))
    click(page, page.locator(".list .episode").nth(5))
    assert cycle_after(page) == advised[0].log.time[advised[0].episodes[5].first]
    for game in (5, 4, 3):
        page.clock.run_for(400)
        click(page, page.get_by_label("Previous game"))
        assert game_in_view(page) == game
    click(page, page.get_by_label("Next game"))
    assert game_in_view(page) == 4
    page.clock.run_for(1100)
    before = game_in_view(page)
    click(page, page.get_by_label("Previous game"))
    assert game_in_view(page) == before - 1
    expect(page.get_by_label("Pause")).to_be_visible()


def test_in_fast_play_the_slider_and_the_buttons_of_a_match_act_on_what_was_in_view(show):
    page = show(render_page(match(2001, [passing(frame, 0, 1) for frame in range(0, 2000, 100)])))
    cycle_after(page, *"++++ ")
    click(page, page.get_by_label("Time", exact=True))
    assert cycle_after(page) == pytest.approx(1001, abs=3)
    page.keyboard.press("Home")
    for label, cycle in [("Next event", 101), ("Next event", 201), ("Previous event", 101), ("Previous event", 1)]:
        page.clock.run_for(300)
        click(page, page.get_by_label(label))
        assert cycle_after(page) == cycle
    for label, step in [("A frame on", 1), ("A frame back", -1), ("Pause", 0)]:
        page.clock.run_for(100)
        before = cycle_after(page)
        click(page, page.get_by_label(label))
        page.clock.run_for(100)
        assert cycle_after(page) == before + step
        click(page, page.locator(".pitch"))


def test_in_play_the_panel_takes_clicks_and_moves_no_control(show, advised):
    page = show(render_page(*advised))
    cycle_after(page, *"+++ ")
    for box in (".zoom", ".show-beliefs"):
        click(page, page.locator(box))
        expect(page.locator(box)).not_to_be_checked()
    for part in (".state summary", ".advice summary"):
        page.keyboard.press("n")
        page.clock.run_for(50)
        click(page, page.locator(part).first)
    tops = set()
    for _ in range(8):
        page.clock.run_for(100)
        tops.add(page.locator(".list").bounding_box()["y"])
    assert len(tops) == 1
    for label in ("Next decision", "Previous decision"):
        click(page, page.get_by_label(label))
        page.clock.run_for(100)
        expect(page.locator(".ago")).to_have_text("this frame")
        expect(page.locator(".advice pre").first).to_be_visible()
        expect(page.locator(".features")).to_be_visible()
        page.keyboard.press("k")


def test_the_keys_work_after_any_menu_or_button_was_used(show):
    page = show(render_page(match(events=[passing(50, 0, 1)])))
    for control in (".speed", ".filter", ".heat select", ".passes select", ".zoom", "[data-key=ArrowRight]"):
        click(page, page.locator(control))
        if page.locator(control).evaluate("control => control.matches('select')"):
            page.keyboard.press("Enter")
        assert cycle_after(page, "End", "Home", "ArrowRight", "ArrowRight", " ") == 3
        page.clock.run_for(270)
        assert cycle_after(page, " ") == 5
    assert page.locator("select:not(.list)").evaluate_all("all => all.map((s) => s.selectedIndex)") == [3, 0, 0, 0]
    assert cycle_after(page, "Shift+Tab", " ") == 4  # reached by Tab, "A frame back" keeps its space


def test_without_q_values_a_rule_is_judged_by_the_action_and_its_decisions_can_be_found(show, advised):
    analysis, noted = advised
    page = show(render_page(analysis, noted))
    actions, label = noted.action_names[noted.action].tolist(), noted.rule_labels[0]
    assert f"{noted.rule_labels[2]} held" not in page.locator(".filter").text_content()
    page.get_by_label("Kind of event").select_option(label=f"{label} held ({len(actions)})")
    for action, verdict in [("moveAhead", "followed"), ("moveAway", "not followed"), ("moveLeft", "other action")]:
        page.keyboard.press("k")
        click(page, row := page.locator(".list option").nth(actions.index(action)))
        page.clock.run_for(200)
        assert cycle_after(page) == noted.cycle[actions.index(action)]
        expect(row).to_contain_text(f"{action}: {verdict}")
        expect(page.locator(".advice summary").first).to_have_text(verdict + label)


def test_q_values_that_differ_read_differently(show, advised):
    analysis, noted = advised
    q_values = np.full_like(noted.q_values, 150.0)
    q_values[:, :2] = 192.61, 192.610002
    page = show(render_page(analysis, replace(noted, q_values=q_values)))
    assert page.locator(".q span").all_text_contents()[:3] == ["192.610000", "192.610002", "150.000000"]


def test_the_timeline_has_a_key_and_the_status_is_in_words(show, advised):
    page = show(render_page(match(3, mode=np.array(["goal_l", "offside_r", "kick_in_r"]))))
    for words in ("goal for Reds", "offside by Blues", "kick in for Blues"):
        expect(page.locator(".status")).to_have_text(f"0–0 · {words}")
        page.keyboard.press("ArrowRight")
    expect(page.locator(".legend span")).to_have_text(["Reds in possession", "Blues in possession"])
    page = show(render_page(*advised))
    assert set(page.locator(".legend span").all_text_contents()) == {ENDINGS[e.ending] for e in advised[0].episodes}


def test_on_a_phone_nothing_is_hidden_or_cut_off(show, advised):
    analysis, noted = advised
    longest = np.full_like(noted.action, SETUP.task.actions.index("shoot(goalCenter)"))
    noted = replace(noted, action=longest, explored=np.ones_like(noted.explored), q_values=noted.features[:, :9])
    page = show(render_page(analysis, noted))
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(".clock")).to_be_visible()
    for part in ("html", ".choice", ".status", ".clock", ".caption", ".q-note"):
        assert page.locator(part).evaluate("part => part.scrollWidth <= part.clientWidth"), part


def open_in(tab, text, folder, width):
    (folder / "page.html").write_text(text, encoding="utf-8")
    tab.open(folder / "page.html", width)
    tab.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")


def gold_pixels(png):
    return np.isclose(np.array(Image.open(io.BytesIO(png)).convert("RGB")), GOLD, atol=12).all(axis=2).sum()


@pytest.mark.parametrize("width", [1280, 390])
def test_each_browser_draws_and_steps_at_the_width_of_a_laptop_and_of_a_phone(tab, advised, tmp_path, width):
    analysis, noted = advised
    open_in(tab, render_page(analysis, noted), tmp_path, width)
    tab.click("[aria-label='Next decision']")
    tab.type(".")
    shown = tab.evaluate("['.clock', '.choice code'].map((part) => document.querySelector(part).textContent)")
    assert shown == [f"cycle {noted.cycle[2]}", noted.action_names[noted.action[2]]]
    edges = tab.evaluate("[...document.querySelectorAll('main *')].map((part) => part.getBoundingClientRect().right)")
    assert 0.9 * width < max(edges) <= width
    assert gold_pixels(tab.picture()) > 6 * 50  # three attackers, on the pitch and in the pass network


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_each_browser_prints_the_frame_in_view_on_one_sheet_without_the_controls(tab, advised, tmp_path):
    analysis, noted = advised
    open_in(tab, render_page(analysis, noted), tmp_path, 1280)
    tab.type("..")
    pdf = tab.print()
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert text.count("\f") == 1
    assert all(words in text for words in (f"cycle {noted.cycle[2]}", "Heat map", "Pass network", "rule 1"))
    assert "zoom" not in text and "Jump to" not in text
    assert gold_pixels(subprocess.run(["pdftoppm", "-png"], input=pdf, capture_output=True, check=True).stdout) > 6 * 50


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
