"""A rule for each skill that two tasks share, and its text in the advice language (§6.1 and §6.2 of the paper)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from touchline.core.errors import InputError
from touchline.learning.transfer.clauses.clause import Clause, Floats, Head, Side
from touchline.learning.transfer.clauses.examples import Decisions, skill_examples
from touchline.learning.transfer.clauses.language import mapped_heads
from touchline.learning.transfer.clauses.search import Score, best_clause
from touchline.learning.transfer.mapping import Mapping
from touchline.learning.transfer.method import Source

# One game in so many is held out.
_HELD_OUT = 5
# Of each class, in the other games.
_LEAST_EXAMPLES = 20
# A rule that is wrong more often than right is bad advice.
_LEAST_PRECISION = 0.5


class Skill(NamedTuple):
    """A clause, with its scores on the games that it was learned from and on the others."""

    clause: Clause
    fitted: Score
    held_out: Score

    @property
    def problem(self) -> str | None:
        """Why it is not given as advice, if it is not."""
        fitted = self.fitted
        if min(fitted.positives, fitted.negatives) < _LEAST_EXAMPLES:
            return f"it has {_counts(fitted)}, and needs {_LEAST_EXAMPLES} of each"
        if not self.clause.literals or min(fitted.precision, self.held_out.precision) < _LEAST_PRECISION:
            return "no conditions that both tasks have tell its examples apart in new games"
        return None


def learn_skills(source: Source, mapping: Mapping) -> list[Skill]:
    """A skill for each action predicate that the tasks share and the mapping covers. They follow from these alone."""
    heads = mapped_heads(mapping)
    decisions = Decisions.of(source)
    q = source.model.q_values(decisions.states)
    return [_learn(head, decisions, q) for head in heads]


def _learn(head: Head, decisions: Decisions, q: Floats) -> Skill:
    examples, games = skill_examples(head, decisions, q)
    unseen = np.asarray(games % _HELD_OUT == _HELD_OUT - 1)
    seen = examples.take(~unseen)
    clause = best_clause(head, seen)
    return Skill(clause, Score.of(clause, seen), Score.of(clause, examples.take(unseen)))


def format_skills(skills: Sequence[Skill], source: Source, mapping: Mapping) -> str:
    """An advice file for the target, in which each skill is preferred over the other shared actions."""
    heads, target = [skill.clause.head for skill in skills], mapping.target
    shared = sum(len(head.actions[Side.TARGET]) for head in heads)
    # With one shared action there is no other, so the skill is preferred over all.
    over = "" if shared in (1, len(target.actions)) else " over " + ", ".join(head.name for head in heads)
    blocks = [f"# Skills for {target.name}, from the last {len(source.games):,} games of a run on {source.task.name}."]
    for skill in skills:
        name = skill.clause.head.texts[Side.TARGET]
        if skill.problem:
            blocks.append(f"# {name} has no rule: {skill.problem}.")
        else:
            body = ",\n    ".join(skill.clause.conditions())
            blocks.append(f"# {_figures(skill.held_out)}\n{name}{over} :-\n    {body}.")
    return "\n\n".join(blocks)


def require_rules(skills: Sequence[Skill], source: Source) -> None:
    """Refuse a source from which no skill was learned."""
    if all(skill.problem for skill in skills):
        nearest = max(skills, key=lambda skill: skill.fitted.positives)
        raise InputError(
            f"No skill can be learned from {source.name}. The nearest is {nearest.clause.head.name}, but "
            f"{nearest.problem}. Train the source for more games, or choose another."
        )


def describe(skill: Skill) -> dict[str, Any]:
    """A skill as plain data. Its figures are for the held-out games."""
    score = skill.held_out
    figures = {"conditions": skill.clause.conditions(), "precision": score.precision, "recall": score.recall}
    return {
        "action": skill.clause.head.texts[Side.TARGET],
        "problem": skill.problem,
        "positives": score.positives,
        "negatives": score.negatives,
        **(dict.fromkeys(figures) if skill.problem else figures),
    }


def _figures(score: Score) -> str:
    return f"Held-out precision {score.precision:.2f} and recall {score.recall:.2f}, on {_counts(score)}."


def _counts(score: Score) -> str:
    return f"{score.positives:,} positive and {score.negatives:,} negative examples"
