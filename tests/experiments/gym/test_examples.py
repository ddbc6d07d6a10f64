import numpy as np
import pytest

pytest.importorskip("stable_baselines3", reason="Stable-Baselines3 needs PyTorch, so the dev extra leaves it out")

from touchline.examples import lone_attacker, ppo, two_teams
from touchline.experiments.gym import batched_env
from touchline.experiments.gym.commands import command


def test_ppo_improves_on_breakaway():
    before, after = ppo.main(["--steps", "8000", "--games", "300"])
    assert after > before


def test_the_lone_attacker_trains_and_is_tested():
    assert lone_attacker.main(["--steps", "8192", "--games", "3"]) == [0]  # it takes a million cycles to learn to score


def test_the_lone_attacker_is_rewarded_for_running_at_the_ball():
    env = lone_attacker.Shaped(batched_env(num_envs=2, **lone_attacker.CHOICES), "attackers", {}, 0)
    env.games.reset(seed=0, options={"attackers": [(20, 0, 0)], "ball": (30, 0)})
    rewards = env.step(np.array([command("dash"), command("turn")]))[1]
    assert rewards == pytest.approx([0.02 * 0.6, 0], abs=0.002)  # a first dash covers 0.6 m


def test_a_few_rounds_of_two_teams_put_the_attack_well_above_random():
    goals = two_teams.main(["--rounds", "4", "--games", "300"])
    assert goals["trained", "random"] > 2 * goals["random", "random"]
