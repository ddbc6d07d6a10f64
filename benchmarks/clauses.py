"""What §6.1 selects from real sources, how good the rules are, and what they cost beside the source's training.

python benchmarks/clauses.py
"""

import time

from touchline.experiments.training.plan import Plan, run_plan
from touchline.learning.transfer.clauses.skills import learn_skills
from touchline.learning.transfer.mapping import derive_mapping

SHOWN = ("holdBall", "moveAhead", "pass", "shoot")


def main() -> None:
    print("| source | preset | skill | positives | negatives | precision | recall | all its skills |")
    print("|---" * 8 + "|")
    for task in ("keepaway-3v2", "movedownfield-3v2", "breakaway-2v1"):
        for preset in ("paper", "default"):
            result = run_plan(Plan(task=task, opponents=["basic"], preset=preset, games=1500, seed=1000), keep=True)
            source = result.source
            assert source is not None
            mapping = derive_mapping(source.task, source.task)
            learn_skills(source, mapping)  # loads the compiled code
            started = time.process_time()
            skills = learn_skills(source, mapping)
            seconds = time.process_time() - started
            lead, cost = f"{task} | {preset}", f"{seconds:.2f} s, {seconds / result.seconds:.0%} of training"
            for skill in skills:
                if skill.clause.head.name in SHOWN:
                    seen, unseen = skill.fitted, skill.held_out
                    counts = f"{seen.positives + unseen.positives:,} | {seen.negatives + unseen.negatives:,}"
                    scores = "no rule | " if skill.problem else f"{unseen.precision:.2f} | {unseen.recall:.2f}"
                    print(f"| {lead} | {skill.clause.head.name} | {counts} | {scores} | {cost} |")
                    lead, cost = " | ", ""


if __name__ == "__main__":
    main()
