"""Skill transfer: §6 of Torrey, Shavlik, Walker and Maclin, "Advice-based transfer in reinforcement learning".

A first-order rule is learned for each action that the tasks share, and the learner takes the rules as advice.
"""

from touchline.learning.parts import Parts
from touchline.learning.transfer.clauses.skills import format_skills, learn_skills
from touchline.learning.transfer.method import Context, HeldParts, Note


class Skill(HeldParts):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        source, mapping = context.source, context.mapping
        self._parts = Parts(advice=format_skills(learn_skills(source, mapping), source, mapping))

    def notes(self) -> list[Note]:
        return [Note("Learned skills", self._parts.advice)]
