"""Rule Transfer's Extra Variable: the state gains a feature, the number of the action that the rules advise."""

from touchline.learning.parts import Parts
from touchline.learning.transfer.decision_lists.rule_transfer import RuleTransfer


class RuleVariable(RuleTransfer):
    def rule_parts(self) -> Parts:
        return Parts(variable=self.rules)
