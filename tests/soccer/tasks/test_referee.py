"""The referee alone, shown one made-up scene after another."""

import numpy as np
import pytest

from touchline.core import records as rec
from touchline.core.game import GOING_ON, Outcome
from touchline.soccer.tasks import load_task
from touchline.soccer.tasks.referee import REFEREE, judge, place

FAR = -60 + 0j


class Trial:
    def __init__(self, name, field=None, learning_side=rec.LEFT):
        self.setup = load_task(name, field)
        self.rules, self.referee = self.setup.rules[0], rec.new_record(REFEREE)
        self.scene, self.orders = rec.new_record(rec.SCENE), rec.new_record(rec.ORDERS)
        self.referee.play.reach, self.referee.learning_side = 1.085, learning_side
        seats = self.setup.seats()
        self.scene.count, self.learners = len(seats), self.rules.learners
        for i, seat in enumerate(seats):
            body = self.scene.players[i]
            body.side, body.goalie = learning_side if i < self.learners else 1 - learning_side, seat.goalie
        self.start(0)

    def start(self, seed):
        """The ball's place, the learners' and the opponents'."""
        place(self.referee, self.rules, self.scene, seed, self.orders)
        places = self.orders.scene.players["pos"][: self.scene.count].copy()
        return self.orders.scene.ball_pos, places[: self.learners], places[self.learners :]

    def show(self, ball, ours=FAR, theirs=FAR, caught=False):
        """A cycle with the ball here, and a learner and an opponent these offsets from it. Give any ending."""
        self.scene.ball_pos, self.scene.caught = ball, caught
        self.scene.players["pos"][:] = ball + FAR
        self.scene.players["pos"][[0, self.learners]] = ball + ours, ball + theirs
        judge(self.referee, self.rules, self.scene)
        return None if self.referee.play.ending == GOING_ON else Outcome(self.referee.play.ending)

    @property
    def score(self):
        return self.setup.spec.score(self.referee.play.earned)


def within(places, centre, half):
    return np.maximum(abs((places - centre).real), abs((places - centre).imag)) <= half + 1e-9


@pytest.mark.parametrize("learning_side", [rec.LEFT, rec.RIGHT])
@pytest.mark.parametrize(("name", "side"), [("keepaway-3v2", 20), ("keepaway-5v4", 30)])
def test_keepaway_starts_as_the_benchmark_does(name, side, learning_side):
    trial, corner = Trial(name, side, learning_side), side / 2 - 1.5
    squares = [(-corner * (1 + 1j), 1.5), (corner * (1 - 1j), 1.5), (corner * (1 + 1j), 1.5), (0, 1), (0, 1)]
    nearest, spread = set(), []
    for seed in range(200):
        ball, keepers, takers = trial.start(seed)
        assert ball == (4 - side / 2) * (1 + 1j)
        nearest.add(first := int(abs(keepers - ball).argmin()))
        assert all(within(k, *square) for k, square in zip(np.roll(keepers, -first), squares, strict=False))
        assert within(takers, corner * (-1 + 1j), 1.5).all()
        spread.append(keepers[first])
    assert nearest == set(range(len(keepers)))
    assert np.std(np.real(spread)) == pytest.approx(3 / 12**0.5, rel=0.15)


@pytest.mark.parametrize("field", [15, None, 66])
@pytest.mark.parametrize("size", ["2v1", "3v2", "2v11", "11v11"])
@pytest.mark.parametrize("family", ["movedownfield", "breakaway"])
def test_an_attacker_starts_with_the_ball_and_everyone_is_on_the_field(family, size, field):
    trial, holders = Trial(f"{family}-{size}", field), set()
    half = trial.setup.field / 2
    for seed in range(100):
        ball, attackers, opponents = trial.start(seed)
        assert within(np.r_[ball, attackers, opponents], 52.5 - half if family == "breakaway" else 0, half).all()
        assert attackers.real.max() < opponents.real.min()
        assert abs(attackers - ball).min() < 0.61
        holders.add(np.flatnonzero(np.isclose(attackers, ball - 0.6))[0])
        assert family != "breakaway" or within(opponents[-1], 50.5, 2)
    assert len(holders) == len(attackers)


def test_no_two_players_start_on_the_same_spot():
    trial = Trial("keepaway-11v11")
    assert all(len(set(np.concatenate(trial.start(seed)[1:]))) == 22 for seed in range(5000))


@pytest.mark.parametrize(("ball", "ending"), [(9.99 - 9.99j, None), *((10 * 1j**n, Outcome.OUT) for n in range(4))])
def test_a_ball_on_the_boundary_is_out(ball, ending):
    assert Trial("keepaway-3v2").show(ball, ours=0.5) == ending


# Each letter is a cycle, with the ball in reach of: Learner, Opponent, Both, or nobody.
@pytest.mark.parametrize(
    ("cycles", "last"),
    [("OOOO.", 4), ("BBBBL", 4), ("OO...O.O.", 8), ("OOOLOOOL.", None), ("OOOLOOOO.", 8), ("OOOO", None)],
)
@pytest.mark.parametrize("name", ["keepaway-3v2", "movedownfield-3v2", "breakaway-3v2"])
def test_the_ball_is_taken_after_four_cycles_in_an_opponents_reach(name, cycles, last):
    trial = Trial(name)
    ball = trial.start(0)[0]
    endings = [trial.show(ball, 1.08 if c in "LB" else 1.09, 1.08j if c in "OB" else 1.09j) for c in cycles]
    assert endings == [Outcome.TAKEN if cycle == last else None for cycle in range(len(cycles))]


@pytest.mark.parametrize(
    ("name", "limit", "ending", "result"),
    [
        ("keepaway-3v2", 3000, Outcome.CUT, 300),
        ("movedownfield-3v2", 250, Outcome.TIME_UP, 0),
        ("breakaway-3v2", 100, Outcome.TIME_UP, 0),
    ],
)
def test_time_runs_out(name, limit, ending, result):
    trial = Trial(name)
    ball = trial.start(0)[0]
    assert [trial.show(ball, ours=0.5) for _ in range(limit + 1)] == [None] * limit + [ending]
    assert trial.score == result


def test_movedownfield_pays_for_the_balls_progress_only_while_an_attacker_has_it():
    trial, scores = Trial("movedownfield-3v2", 30), []
    for ball, ours in [(-10, 0.5), (-7 + 5j, 0.5), (-12, 0.5), (4, FAR), (1, 0.5), (16, FAR)]:
        assert trial.show(ball, ours) is None
        scores.append(trial.score)
    assert scores == [0, 3, -2, -2, 11, 11]
    assert (trial.show(17, ours=0.5), trial.score) == (Outcome.SCORED, 25)


@pytest.mark.parametrize("ball", [20, 16 + 15j, -15])
def test_movedownfield_pays_nothing_for_a_ball_that_is_out(ball):
    trial = Trial("movedownfield-3v2", 30)
    trial.show(-10, ours=0.5)
    assert (trial.show(ball, ours=0.5), trial.score) == (Outcome.OUT, 0)


@pytest.mark.parametrize(
    ("before", "after", "caught", "ending"),
    [
        (51, 52.58, False, None),  # the whole ball must cross
        (51, 52.59, False, Outcome.SCORED),
        (52 + 6j, 54 + 8j, False, Outcome.SCORED),  # what counts is where it crossed
        (52 - 8j, 54 - 6j, False, Outcome.OUT),
        (51, 53, True, Outcome.CAUGHT),  # with no referee of its own, the server lets a caught ball roll on
        (26, 24.5, False, Outcome.OUT),
    ],
)
def test_breakaway_pays_for_a_goal_and_nothing_else(before, after, caught, ending):
    trial = Trial("breakaway-3v2")
    trial.show(before)
    assert (trial.show(after, caught=caught), trial.score) == (ending, ending == Outcome.SCORED)


def test_a_new_game_owes_nothing_to_the_last():
    trial = Trial("breakaway-3v2")
    for _ in range(3):
        trial.show(50, theirs=0.5)
    assert trial.show(53, theirs=0.5) == Outcome.SCORED
    trial.start(1)
    assert (trial.show(30, caught=True), trial.score) == (None, 0)


def test_hfo_starts_as_the_original_does():
    trial = Trial("hfo-10v5")
    balls, attackers, opponents = map(np.array, zip(*map(trial.start, range(300)), strict=True))
    for places, (least, most) in ((balls, (0, 10.5)), (opponents[:, :-1], (42, 52.5))):
        assert least <= places.real.min() < least + 0.2 and most - 0.2 < places.real.max() <= most
        assert -27.2 <= places.imag.min() < -26 and 26 < places.imag.max() <= 27.2
    assert (opponents[:, -1] == 52.5).all() and attackers.real.min() == -0.1
    # From a ball near the middle, three of the ten squares of 10.5 m are cut off on neither axis.
    central = abs(balls.imag) < 6
    for offsets in (attackers[central] - balls[central, None]) / 10.5:
        assert [within(offsets, middle, 0.501).sum() for middle in (1.5 + 1.5j, 1.5 - 0.5j, 2.5 - 1.5j)] == [1, 1, 1]


def test_hfo_is_lost_after_two_cycles_in_a_defenders_reach_unless_an_attacker_had_it_alone_between():
    trial, cycles = Trial("hfo-2v2"), [(FAR, 1), (1, FAR), (1, 1), (FAR, FAR), (FAR, 1), (1, FAR)]
    assert [trial.show(20 + 0j, *offsets) for offsets in cycles] == [None] * 5 + [Outcome.TAKEN]


@pytest.mark.parametrize(
    ("then", "ending"), [(52 + 0j, Outcome.CAUGHT), (53 + 0j, Outcome.SCORED), (53 + 30j, Outcome.OUT)]
)
def test_hfos_goalie_needs_only_reach_the_ball_but_a_goal_or_an_out_comes_first(then, ending):
    trial = Trial("hfo-1v1")
    assert [trial.show(50 + 0j, theirs=1.09), trial.show(51 + 0j, theirs=1.08), trial.show(then)] == [
        None,
        None,
        ending,
    ]


def test_hfo_ends_when_the_ball_has_been_left_for_over_a_hundred_cycles():
    trial = Trial("hfo-1v1")
    endings = [trial.show(20 + 0j, ours=1 if cycle == 50 else FAR) for cycle in range(152)]
    assert endings == [None] * 151 + [Outcome.TIME_UP]


def test_hfo_pays_for_a_ball_brought_nearer_but_not_for_one_kicked_away():
    trial = Trial("hfo-2v2")
    for ball, ours, paid in ((0.5, FAR, 0), (11, 1, 0.2 / 5), (30, FAR, 0.2 / 5), (21.5, 1, 0.4 / 5)):
        trial.show(complex(ball), ours)
        assert trial.referee.rewards[:4] == pytest.approx([paid, paid, 0, 0]) and trial.score == 0
