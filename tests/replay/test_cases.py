"""Small made-up logs, each like one that another server or trainer writes."""

import gzip
import shutil
from pathlib import Path

import pytest

from touchline.protocol.logs.builder import CUT
from touchline.replay.printing import describe_log, describe_logs
from touchline.replay.sources import open_replay, open_replays
from touchline.replay.summary import summarise
from touchline.replay.tables import event_rows

CASES = Path(__file__).parent / "cases"
MATCH = Path(__file__).parents[1] / "protocol" / "logs" / "recorded" / "game_v6.rcg.gz"


def summary(path):
    return {"log": path.name} | summarise(open_replay(path).analysis)


@pytest.mark.parametrize("name", ["hfo_goal.rcg.gz", "hfo_goal.rcl", "hfo_goal.hfo"])
def test_each_log_of_half_field_offense_has_its_goal(name):
    assert summary(CASES / name)["score"] == [1, 0]


def test_a_goal_in_half_field_offense_has_its_shot_and_its_scorer():
    found = summary(CASES / "hfo_goal.rcg.gz")
    assert found["goals"] == found["shots"] == found["shots_on_target"] == [1, 0]
    assert [player["number"] for player in found["players"] if player["goals"]] == [11]


def test_an_episode_log_of_half_field_offense_has_four_endings_and_may_be_cut(tmp_path):
    words = ["GOAL-11", "CAPTURED_BY_DEFENSE-1", "OUT_OF_BOUNDS", "OUT_OF_TIME", "OUT_OF"]
    (path := tmp_path / "a").write_text("\n".join(f"{n}\t{10 * n}\t{10 * n + 9}\t9\t{w}" for n, w in enumerate(words)))
    found = summary(path)
    assert [episode["ending"] for episode in found["episodes"]] == ["scored", "taken", "out", "time_up"]
    assert (found["format"], found["mean_score"], found["notes"]) == ("hfo", 0.25, [CUT])
    assert "Half Field Offense: 1 scored" in describe_log(found)


def test_a_folder_of_half_field_offense_counts_its_goal_once(tmp_path):
    for name in ("hfo_goal.rcg.gz", "hfo_goal.rcl", "hfo_goal.hfo"):
        shutil.copy(CASES / name, tmp_path)
    shutil.copy(CASES / "hfo_goal.hfo", tmp_path / "incomplete.hfo")
    assert [found.path.name for found in open_replays([tmp_path], None, None, print)] == ["hfo_goal.rcg.gz"]


def test_a_tackle_counts_though_an_opponent_kicks_in_that_cycle():
    assert summary(CASES / "tackle_on_kick.rcg.gz")["tackles"] == [0, 1]


def test_a_catch_ends_an_episode_though_the_players_are_parked_in_that_cycle():
    found = summary(path := CASES / "catch_then_park.rcg.gz")
    assert found["episodes"] == [{"start": 2, "cycles": 4, "ending": "caught", "score": 0}]
    assert (found["catches"], found["shots_on_target"], found["notes"]) == ([0, 1], [1, 0], [])
    assert open_replay(path).analysis.events[-1].pos == 47.62


def test_an_ending_of_a_fork_keeps_its_word():
    found = summary(path := CASES / "third_ending.kwy")
    assert [episode["ending"] for episode in found["episodes"]] == ["w", "taken", "out"]
    assert (found["mean_cycles"], found["mean_score"], found["notes"]) == (140, 14, [])
    assert [row[4] for row in event_rows("", open_replay(path).analysis)] == ["w", "taken", "out"]


def test_several_episode_logs_are_listed_with_their_means():
    table = describe_logs([summary(CASES / "plain.kwy"), summary(CASES / "third_ending.kwy")])
    assert [line.split()[-2] for line in table.splitlines()[1:]] == ["150.0", "140.0"] and "null" not in table


@pytest.mark.parametrize("names", [(b"attackers", b"defenders"), (b"keepers", b"takers")])
def test_a_match_is_a_match_whatever_its_teams_are_called(tmp_path, names):
    renamed = gzip.decompress(MATCH.read_bytes()).replace(b"Left", names[0]).replace(b"Right", names[1])
    (path := tmp_path / "match.rcg").write_bytes(renamed)
    found, expected = summary(path), summary(MATCH)
    assert {key for key in found if found[key] != expected.get(key)} == {"log", "teams"}
