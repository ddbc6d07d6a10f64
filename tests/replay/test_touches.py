"""Each play is written out by hand, as the frames that a server would log."""

from dataclasses import replace

import numpy as np
import pytest

from touchline.core.records import new_records
from touchline.protocol.logs import Log
from touchline.protocol.logs import log as bits
from touchline.replay.analysis import analyse
from touchline.replay.summary import summarise

L1, L2, R1, R2 = 0, 1, 11, 12  # R1 keeps goal
PLACES = {L1: 30, L2: 30 + 10j, R1: 51, R2: 31 + 5j}
KICK, MISS = bits.KICKED, bits.KICKED | bits.KICK_FAILED


def play(ball, touches, modes=(), goal=None, mirrored=False):
    """`ball` is a place for each frame, `touches` is {slot: bits} by frame, and `modes` the mode from a frame on."""
    frames, turn = new_records(bits.FRAME, len(ball)), -1 if mirrored else 1
    frames["time"], frames["ball_pos"] = np.arange(1, len(ball) + 1), turn * np.array(ball)
    for slot, place in PLACES.items():
        players = frames["players"][:, (slot + 11 * mirrored) % 22]
        players["pos"], players["state"] = turn * place, bits.PRESENT | bits.GOALIE * (slot == R1)
        for frame, states in touches.items():
            players["state"][frame] |= states.get(slot, 0)
    mode, scores = np.full(len(ball), "play_on", "U20"), np.zeros((len(ball), 2), int)
    for frame, name in dict(modes).items():
        mode[frame:] = name
    if goal:
        scores[goal[0] :, goal[1]] = 1
    return analyse(Log("rcg-v6", ("A", "B"), frames=frames, mode=mode, scores=scores))


def told(analysis):
    return [(event.kind, event.player, event.outcome, event.other) for event in analysis.events]


ACROSS = [30 + 2j * step for step in range(7)]
AT_GOAL = [30 + 2.5 * step for step in range(11)]


def test_a_kick_that_a_teammate_touches_next_is_a_complete_pass():
    analysis = play(ACROSS, {1: {L1: KICK}, 3: {R2: MISS}, 6: {L2: KICK}})
    assert told(analysis) == [("pass", L1, "complete", L2)]
    (event,) = analysis.events
    assert (event.frame, event.pos, event.end_frame, event.end_pos) == (0, 30, 5, 30 + 10j)


def test_an_opponent_who_touches_it_first_intercepts_and_takes_possession():
    analysis = play(ACROSS, {1: {L1: KICK}, 3: {R2: KICK}})
    assert told(analysis) == [("pass", L1, "intercepted", R2), ("interception", R2, "", L1)]
    summary = summarise(analysis)
    assert (summary["possession"], summary["pass_completion"]) == ([0.3333, 0.6667], [0.0, None])


def test_dribbling_clearing_and_losing_the_ball_are_no_passes():
    assert told(play([30 + 0.5j * step for step in range(7)], {1: {L1: KICK}, 3: {L1: KICK}, 6: {R2: KICK}})) == []
    assert told(play([30 - 2j * step for step in range(7)], {1: {L1: KICK}}, {6: "kick_in_r"})) == []


def test_a_contested_kick_leaves_the_ball_with_the_team_that_had_it():
    assert told(play(ACROSS, {1: {L1: KICK}, 6: {L2: KICK, R2: KICK}})) == [("pass", L1, "complete", L2)]


def test_a_stop_in_play_ends_a_pass():
    touches = {1: {L1: KICK}, 6: {L2: KICK}}
    assert told(play(ACROSS, touches, {4: "kick_in_r", 6: "play_on"})) == [("pass", L1, "out", -1)]
    offside = play(ACROSS, touches, {4: "offside_l", 6: "play_on"})
    assert told(offside) == [("pass", L1, "stopped", -1), ("offside", -1, "", -1)]
    assert summarise(offside)["offsides"] == [1, 0]


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_shot_is_scored_saved_blocked_or_missed(mirrored):
    def outcomes(ball, touches, modes=(), goal=None):
        analysis = play(ball, {1: {L1: KICK}} | touches, modes, goal, mirrored)
        return [(event.kind, event.outcome) for event in analysis.events]

    assert outcomes(AT_GOAL, {}, {10: "goal_l"}, (10, int(mirrored))) == [("shot", "goal"), ("goal", "")]
    assert outcomes(AT_GOAL, {9: {R1: bits.CAUGHT}}) == [("shot", "saved"), ("catch", "")]
    assert outcomes(AT_GOAL, {2: {R2: KICK}}) == [("shot", "blocked")]
    fumbled = {9: {R1: bits.CAUGHT | bits.CATCH_FAILED}}
    assert outcomes([30 + (2.5 - 1j) * step for step in range(11)], fumbled, {10: "goal_kick_r"}) == [
        ("shot", "missed")
    ]
    assert outcomes([30 + (2.5 - 2j) * step for step in range(11)], {}, {10: "goal_kick_r"}) == []


def test_an_own_goal_has_no_scorer_and_a_shoot_out_no_shots():
    back_pass = ("pass", R2, "stopped", -1)
    assert told(play(AT_GOAL, {1: {R2: KICK}}, {10: "goal_l"}, (10, 0))) == [back_pass, ("goal", -1, "", -1)]
    assert told(play(AT_GOAL, {1: {L1: KICK}}, {0: "penalty_taken_l", 10: "penalty_score_l"})) == []


def test_a_tackle_counts_once_though_its_player_stays_down():
    assert told(play(ACROSS, {frame: {R2: bits.TACKLED} for frame in range(2, 7)})) == [("tackle", R2, "", -1)]


def test_tackles_count_when_an_opponent_tackles_too_and_when_one_follows_another():
    log = play(ACROSS, {frame: {L1: bits.TACKLED, R2: bits.TACKLED} for frame in range(2, 7)}).log
    log.players["counts"][:, R2, bits.COUNTS.index("tackle")] = [0, 0, 1, 1, 1, 2, 2]
    assert summarise(analyse(log))["tackles"] == [1, 2]


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_goal_counts_once_whether_or_not_the_server_calls_it(mirrored):
    def score(ball, *called):
        return summarise(play(ball, {1: {L1: KICK}}, *called, mirrored=mirrored))["goals"][:: -1 if mirrored else 1]

    assert score([*AT_GOAL, 57, 5]) == [1, 0]
    assert score([*AT_GOAL, 57], {11: "goal_l"}, (11, int(mirrored))) == [1, 0]
    assert score([place + 8j for place in [*AT_GOAL, 57]]) == [0, 0]
    assert score([30, 32, 54, 54]) == [0, 0]  # put there by hand


def test_no_pass_runs_across_a_restart_that_leaves_the_mode_alone():
    assert told(play([30, 29.5, 29, 5, 5, 6], {1: {L1: KICK}, 5: {L2: KICK}})) == []


def test_in_half_field_offense_the_goalie_saves_by_reaching_the_ball():
    log = play([*AT_GOAL[:9], 5], {1: {L1: KICK}}).log
    assert told(analyse(replace(log, server_param={"hfo": 1.0}))) == [("shot", L1, "saved", R1)]


def test_distance_leaves_out_being_moved_and_stamina_those_who_are_absent():
    log = play([0] * 4, {}).log
    log.players["pos"][:, L1] = [0, 0.6 + 0.8j, 20, 20.5]
    log.players["stamina"][:, L1], log.players["stamina"][:, L2] = [8000, 7000, 6000, 7000], 8000
    summary = summarise(analyse(log))
    assert (summary["distance"], summary["stamina_mean"][0], summary["stamina_least"][0]) == ([1.5, 0], 7500, 6000)
