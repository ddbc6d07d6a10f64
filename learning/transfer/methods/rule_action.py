"""Rule Transfer's Extra Action: the learner may choose "follow the rules", and learns what that is worth."""

from touchline.learning.functions import Floats
from touchline.learning.parts import Parts
from touchline.learning.transfer.decision_lists.rule_transfer import RuleTransfer


class RuleAction(RuleTransfer):
    def rule_parts(self) -> Parts:
        return Parts(option=self.rules)

    def advised_action(self, features: Floats) -> int:
        """The extra action itself, so that it gets the credit for the first games."""
        return len(self.context.task.actions)
