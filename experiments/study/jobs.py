"""A job is one run, named after all that decides its result. It takes plain arrays and gives plain arrays."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from touchline import __version__
from touchline.core.plugins import is_plugin
from touchline.experiments.domains import GYM, load_domain
from touchline.experiments.study.provenance import build, users_code
from touchline.experiments.training.plan import Plan, run_plan
from touchline.experiments.training.sources import pack_source, unpack_source
from touchline.learning.functions import Arrays
from touchline.learning.transfer import method_classes
from touchline.learning.transfer.mapping import WAYS
from touchline.learning.transfer.method import Source
from touchline.learning.transfer.parameters import defaults


@dataclass(frozen=True, eq=False)
class Job:
    plan: Plan
    terms: Mapping[str, Any]  # `spell_out(plan)`
    sources: Mapping[str, "Job"]  # by the names that the method's notes use
    is_source: bool = False

    @cached_property
    def key(self) -> str:
        """The name of its file. Jobs with one key give one result, in whichever arm or study they stand."""
        sources = [(name, source.key) for name, source in self.sources.items()]
        digest = hashlib.sha256(json.dumps([self.terms, self.plan.seed, sources], sort_keys=True).encode()).hexdigest()
        words = self.plan.task, "source" if self.is_source else self.plan.transfer or "none"
        return ".".join([*(re.sub(r"[^a-z0-9+]+", "-", word.lower())[:40] for word in words), digest[:20]])


def spell_out(plan: Plan) -> dict[str, Any]:
    """A plan but for its seed, with its defaults and presets as this release fills them in."""
    config = plan.config()
    domain, settings = config.domain, config.settings
    methods = method_classes(plan.transfer) if plan.transfer else {}
    modules = [method.__module__ for method in methods.values()]
    modules += [settings.author.partition(":")[0]] if is_plugin(settings.author) else []
    modules += re.findall(rf"^{GYM}([\w.]+):", domain.task.name)
    terms = plan.model_dump(exclude={"seed", "preset", "physics"}) | {
        "release": __version__,
        "code": users_code(modules) or None,
        "task": domain.task.name,
        "task_version": domain.task.version,
        "field": domain.field,
        # Jobs of release 0.1.0 met the basic opponents, and keep their keys.
        "opponents": None if domain.opponents in ((), ("basic",)) else domain.opponents,
        "set": domain.physics or None,
        "learner": settings.learner,
        "settings": settings.model_dump(mode="json"),
        "transfer": "+".join(methods) or None,
        "options": default_options(plan) | plan.options,
    }
    return json.loads(json.dumps({name: value for name, value in terms.items() if value is not None}, default=str))


def default_options(plan: Plan) -> dict[str, Any]:
    """All the options of a plan's transfer methods and of its way to map."""
    takers: list[Any] = [*method_classes(plan.transfer).values()] if plan.transfer else []
    takers += [WAYS[plan.mapping]] if plan.mapping in WAYS else []
    return {name: value for taker in takers for name, value in defaults(taker.options).items()}


def perform(job: Job, sources: Sequence[Arrays]) -> dict[str, Any]:
    """Do a job, given what its sources' jobs gave."""
    named = zip(job.sources.items(), sources, strict=True)
    result = run_plan(job.plan, [_source(name, made.plan, arrays) for (name, made), arrays in named], job.is_source)
    arrays = {
        "scores": result.scores,
        "build": np.array(build()),
        "cycles": np.array(result.cycles),
        "seconds": np.array(result.seconds),
        "notes": np.frombuffer(json.dumps(result.notes).encode(), np.uint8),
    }
    if result.source:
        arrays |= pack_source(result.source)
    return arrays


def _source(name: str, plan: Plan, arrays: Arrays) -> Source:
    return unpack_source(name, load_domain(plan.task, plan.field).task, arrays, plan.games)
