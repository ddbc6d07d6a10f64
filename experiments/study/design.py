"""From a study's tables to its jobs: inheritance, seeds, and every check that needs no game to be played."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from touchline.core.errors import InputError
from touchline.core.plugins import is_plugin
from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.domains import load_domain
from touchline.experiments.run.policies import fixed_policy
from touchline.experiments.study.file import MAX_GAMES, MAX_RUNS, ScenarioTable, StudyTable, Table, read_study
from touchline.experiments.study.folder import ArmRecord, Record, RunRecord, ScenarioRecord
from touchline.experiments.study.jobs import Job, default_options, spell_out
from touchline.experiments.training.plan import Plan
from touchline.learning import advice
from touchline.learning.fixed import BY_ADVICE, users_policy
from touchline.learning.learners import choose_settings
from touchline.learning.transfer import mapping, method_classes

BASELINE = "baseline"
MAX_JOBS = 100_000
_FOR_TRANSFER = {"sources": "from", "mapping": "mapping", "options": "options"}
_FOR_LEARNING = ("learner", "preset", "settings", "advice", "transfer")

Keys = dict[str, Any]


@dataclass(frozen=True)
class Design:
    record: Record
    # Each job once: the first run of every arm, then the second, and so on. A source precedes its first use.
    jobs: list[Job]
    # For each job's key, the first entry of the study that asks for it.
    entries: dict[str, str]


def design_study(
    name: str | Path, *, seed: int | None = None, runs: int | None = None, games: int | None = None
) -> Design:
    """Read and check a study. `seed`, `runs` and `games` replace what its files say."""
    tables = read_study(name)
    given = {key: value for key, value in {"seed": seed, "runs": runs, "games": games}.items() if value is not None}
    scenarios: dict[str, ScenarioRecord] = {}
    arms: dict[str, list[Job]] = {}
    for path, study in tables.items():
        part = _Part(path, study, given, arms)
        for label, scenario in study.scenarios.items():
            if label.lower() in scenarios:
                raise InputError(f"{path}, scenarios.{label}: the study already has a scenario of that name.")
            scenarios[label.lower()] = part.scenario(label, scenario)
    if not scenarios:
        raise InputError(f"{name} has no scenario. Add a table such as [scenarios.mine], with a task.")

    jobs: dict[str, Job] = {}
    entries: dict[str, str] = {}
    for index in range(max(map(len, arms.values()))):
        for entry, arm in arms.items():
            for job in arm[index : index + 1]:
                for asker, needed in [*((f"sources.{n}", source) for n, source in job.sources.items()), (entry, job)]:
                    jobs.setdefault(needed.key, needed)
                    entries.setdefault(needed.key, asker)
    title = next(iter(tables.values())).title or Path(name).stem
    return Design(Record(title=title, scenarios=list(scenarios.values())), list(jobs.values()), entries)


class _Part:
    """One file of a study. The jobs of its arms are added to `arms`."""

    def __init__(self, path: Path, study: StudyTable, given: Keys, arms: dict[str, list[Job]]) -> None:
        self._path, self._study, self._given, self._arms = path, study, given, arms
        self._defaults = study.model_dump(include={"games", "runs", "source_runs", "league"}) | _keys(study)
        # No two studies' seeds give one run's seed, and a source never has a target's.
        self._first_seed = given.get("seed", study.seed) * 2 * MAX_RUNS
        self._sources: dict[str, Job] = {}
        for name, table in study.sources.items():
            with self._naming_entry(f"sources.{name}"):
                keys = _inherit(self._defaults, _keys(table))
                games = min(keys["games"], given.get("games", MAX_GAMES))
                self._sources[name] = self._job(keys | {"games": games}, is_source=True)

    def scenario(self, name: str, table: ScenarioTable) -> ScenarioRecord:
        keys = _inherit(self._defaults, _keys(table)) | self._given
        with self._naming_entry(f"scenarios.{name}"):
            task = load_domain(table.task, keys.get("field")).task
        arms: dict[str, Keys] = {} if table.baseline not in (None, BASELINE) else {BASELINE: {}}
        for arm, own in [*self._study.arms.items(), *table.arms.items()]:
            arms[arm] = _inherit(arms.get(arm, {}), _keys(own))
        if arms.keys() == {BASELINE}:
            raise InputError(
                f"{self._path}, scenarios.{name}: it has no arm to compare with its baseline. "
                f"Add one under [scenarios.{name}.arms]."
            )
        records = []
        for arm, own_keys in arms.items():
            with self._naming_entry(f"scenarios.{name}.arms.{arm}"):
                records.append(self._arm(f"scenarios.{name}.arms.{arm}", arm, keys, own_keys, arms))
        return ScenarioRecord(
            name=name,
            title=table.title or name,
            task=task.name,
            score_name=task.score_name,
            league=keys["league"],
            arms=records,
        )

    def _arm(self, entry: str, name: str, scenario: Keys, own: Keys, siblings: Mapping[str, Keys]) -> ArmRecord:
        withheld = ["advice"] if name == scenario.get("baseline", BASELINE) else []
        if own.get("policy"):
            withheld += _FOR_LEARNING
            if idle := [key for key in _FOR_LEARNING if own.get(key)]:
                raise InputError(f"A policy learns nothing, so it takes no {idle[0]}. Leave out one of the two.")
        if not own.get("transfer"):
            withheld += _FOR_TRANSFER
            if idle := [spelt for key, spelt in _FOR_TRANSFER.items() if own.get(key)]:
                raise InputError(f"{idle[0]} does nothing without a transfer method. Add transfer, or leave it out.")
        keys = _inherit({key: value for key, value in scenario.items() if key not in withheld}, own)
        baseline, control_of = keys.get("baseline", BASELINE), keys.get("control_of")
        if control_of == name:
            raise InputError("An arm cannot be its own control.")
        for other in filter(None, [baseline, control_of]):
            if other not in siblings:
                raise InputError(f"The scenario has no arm {other!r}. It has {', '.join(siblings)}.")
        for source in keys.get("sources", []):
            if source not in self._sources:
                raise InputError(f"There is no source {source!r}. This file has {', '.join(self._sources) or 'none'}.")
        if keys["runs"] + sum(map(len, self._arms.values())) > MAX_JOBS:
            raise InputError(f"The study has more than {MAX_JOBS:,} runs. Split it, or lower --runs.")

        pattern = self._job(keys)
        self._arms[entry] = jobs = [self._run(pattern, i, i % keys["source_runs"]) for i in range(keys["runs"])]
        return ArmRecord(
            name=name,
            baseline=None if baseline == name else baseline,
            control_of=control_of,
            terms=dict(pattern.terms),
            sources={source: dict(job.terms) for source, job in pattern.sources.items()},
            runs=[
                RunRecord(seed=job.plan.seed, job=job.key, sources=[source.key for source in job.sources.values()])
                for job in jobs
            ],
        )

    def _run(self, pattern: Job, index: int, source_index: int) -> Job:
        def seeded(job: Job, offset: int, sources: Mapping[str, Job]) -> Job:
            plan = job.plan.model_copy(update={"seed": self._first_seed + offset})
            return Job(plan, job.terms, sources, job.is_source)

        sources = {name: seeded(source, MAX_RUNS + source_index, {}) for name, source in pattern.sources.items()}
        return seeded(pattern, index, sources)

    def _job(self, keys: Keys, is_source: bool = False) -> Job:
        """The checked job of an entry, still without its seed."""
        fields = {key: value for key, value in keys.items() if key in Plan.model_fields and value != ""}
        domain = load_domain(keys["task"], keys.get("field"), physics=keys.get("physics"))
        ArenaOptions(**{key: keys[key] for key in ("server", "vision") if key in keys}).check_for(domain)
        task = domain.task
        sources = {name: self._sources[name] for name in keys.get("sources", [])}
        if name := keys.get("policy"):
            beside = self._path.parent / name
            policy = fixed_policy(str(beside) if beside.is_file() else name, domain)
            fields |= {"learner": "fixed", "settings": {"policy": policy}} | (
                {"advice": name} if policy == BY_ADVICE else {}
            )
            if is_plugin(policy):
                users_policy(policy)
        if name := fields.get("advice"):
            fields["advice"] = advice.read_advice(self._locate(name, advice.examples()))
            advice.parse_advice(fields["advice"], task, name)
        if name := fields.get("mapping"):
            fields["mapping"] = mapping.read_mapping(self._locate(name, mapping.examples()))
            for source in () if fields["mapping"] in mapping.WAYS else sources.values():
                source_task = load_domain(source.plan.task, source.plan.field).task
                mapping.parse_mapping(fields["mapping"], source_task, task, name)
        plan = Plan(**fields)
        if plan.transfer:
            methods = method_classes(plan.transfer).values()
            if not sources and any(method.needs_source for method in methods):
                raise InputError(f'{plan.transfer} needs a source. Add from = "NAME", naming one of [sources].')
            known = default_options(plan)
            for option in sorted(plan.options.keys() - known):
                raise InputError(f"{plan.transfer} has no option {option!r}. It has {', '.join(known) or 'none'}.")
        return Job(plan, spell_out(plan), sources, is_source)

    def _locate(self, name: str, shipped: Mapping[str, Path]) -> Path:
        """A file beside the study's, or a shipped one. A bare word that is neither may name a way to map."""
        beside = self._path.parent / name
        if beside.is_file():
            return beside
        return shipped.get(name, Path(name) if name.isalpha() and not Path(name).is_file() else beside)

    @contextmanager
    def _naming_entry(self, entry: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._path}, {entry}: {error}") from None


def _keys(table: Table) -> Keys:
    """What a table itself says about runs."""
    apart = {"arms", "title"} | ({"sources", "scenarios", "include"} if isinstance(table, StudyTable) else set())
    return table.model_dump(exclude_unset=True, exclude=apart)


def _inherit(parent: Keys, own: Keys) -> Keys:
    if "learner" in own and own["learner"] != _learner(parent, own["learner"]):
        parent = {key: value for key, value in parent.items() if key not in ("preset", "settings")}
    merged = {key: parent[key] | own[key] for key in ("settings", "options", "physics") if key in parent and key in own}
    return parent | own | merged


def _learner(keys: Keys, otherwise: str) -> str:
    """The learner that these keys' preset and settings are meant for."""
    try:
        return choose_settings(keys.get("learner"), keys.get("preset", "default"), keys.get("settings")).learner
    except InputError:  # they are handed on, to be refused in the name of the entry that uses them
        return otherwise
