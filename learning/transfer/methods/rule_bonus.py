"""Rule Transfer's Value Bonus: the action that the rules advise is valued higher by a constant."""

from typing import ClassVar

from pydantic import Field

from touchline.learning.parts import Parts
from touchline.learning.transfer.decision_lists.rule_transfer import RuleTransfer
from touchline.learning.transfer.decision_lists.rules import Bonus


class RuleBonus(RuleTransfer):
    """`bonus` is a share of the task's range of values. The learner's own function can come to outweigh it."""

    options: ClassVar = {**RuleTransfer.options, "bonus": Field(0.1, ge=0, le=100)}

    def rule_parts(self) -> Parts:
        bonus = self.context.options["bonus"] * self.context.task.value_range
        return Parts(prior=Bonus(self.rules, bonus, 0.0), prior_only_leans=True)
