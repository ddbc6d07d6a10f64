"""Every name that the manual of 0.1.0 shows. Programs were written against them, so none may leave this list."""

from pkgutil import resolve_name

import pytest

NAMES = {
    "agents": "",
    "core.errors": "InputError TouchlineError",
    "core.game": "Agent Game",
    "core.kernel": "kernel",
    "core.task": "Task",
    "experiments.arenas": "ArenaOptions open_arena",
    "experiments.domains": "load_domain",
    "experiments.gym": "",
    "experiments.run": "Run Run.games Run.levels Run.model Run.scores Run.summary",
    "experiments.training": "train",
    "learning.advice": "load_advice parse_advice",
    "learning.functions": "load_function",
    "learning.kbkr": "solve",
    "learning.learners": "choose_settings",
    "learning.parts": "Parts",
    "learning.sarsa.coding": "Coding",
    "learning.transfer.clauses.language": "mapped_heads",
    "learning.transfer.clauses.search": "Examples best_clause",
    "learning.transfer.mapping": "derive_mapping parse_mapping read_mapping",
    "learning.transfer.method": "Method",
    "protocol.logs": "read_log",
    "rcssserver.container": "start_container",
    "rcssserver.embedded.udp": "start_embedded",
    "rcssserver.native": "start_native",
    "replay.analysis": "analyse",
    "replay.decisions": "read_decisions",
    "soccer.tasks": "load_task",
}


@pytest.mark.parametrize("module", NAMES)
def test_a_documented_name_can_be_imported(module):
    assert resolve_name(f"touchline.{module}:").__doc__
    for name in NAMES[module].split():
        assert callable(resolve_name(f"touchline.{module}:{name}"))
