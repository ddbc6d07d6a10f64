"""What every soccer arena offers, whichever server it plays on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from touchline.core.game import Game
from touchline.core.policy import AnyPolicy
from touchline.experiments.arenas.match import Policies
from touchline.soccer.tasks import Setup


class SoccerArena(ABC):
    setup: Setup

    @abstractmethod
    def play_seats(self, policies: Policies, seeds: Sequence[int]) -> list[dict[str, Game]]:
        """Play a game for each seed, with a policy for any roles, and for any single seats such as `defenders_2`.

        Each game gives the trajectories of those, by name. The players with the ball share their role's, unless a seat
        is named. Any other player has its own.
        """

    def play(self, policy: AnyPolicy, seeds: Sequence[int]) -> list[Game]:
        """Play a game for each seed, and return them in the order of the seeds."""
        return [game[self.setup.role] for game in self.play_seats({self.setup.role: policy}, seeds)]
