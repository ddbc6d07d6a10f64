"""Copies of what it takes to play a run: those that a run keeps of its opponents, and of its own past in self-play."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from touchline.experiments.domains import AnyDomain, Domain, vary
from touchline.experiments.run.format import ADVICE, LEARNED, MANIFEST, MODEL, OPPONENTS
from touchline.experiments.run.policies import opposing_policies
from touchline.experiments.run.reader import Run
from touchline.experiments.run.storage import reading, writing
from touchline.soccer.tasks import Setup


class Copy(NamedTuple):
    """A trained opponent, as it was when it was read."""

    origin: str
    files: dict[str, bytes]  # by their paths within the run


def playable_files(root: Run, members: list[Run]) -> dict[str, bytes]:
    """What `--policy` needs of some of a run's members, by its path within the run."""
    files = {}
    for member in members:
        within = member.folder.resolve().relative_to(root.folder.resolve())
        for name in (ADVICE, LEARNED, MODEL, MANIFEST):
            with reading(member.folder / name):
                if (member.folder / name).exists():
                    files[(within / name).as_posix()] = (member.folder / name).read_bytes()
    return files


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with writing(folder / name) as file:
            file.write(content)


def name_opponents(domain: Domain) -> tuple[list[str], dict[str, Copy]]:
    """The domain's opponents as a run records them, and the trained ones among them.

    Those are named after their models, so that they are known wherever their folders lie.
    """
    names, copies = [], {}
    for name in domain.opponents:
        if isinstance(domain, Setup) and name not in (*domain.styles, *domain.fixed_opponents):
            run = Run(name).root
            opposing_policies(run, domain)  # refuses one that cannot play
            files = playable_files(run, run.members())
            decisive = [content for path, content in files.items() if not path.endswith(MANIFEST)]
            settings = run.manifest.settings.model_dump_json(include={"learner", "opponents", "role"})
            copy = Copy(os.path.abspath(name), files)
            name = f"{OPPONENTS}/{hashlib.sha256(b''.join([settings.encode(), *decisive])).hexdigest()[:12]}"
            copies[name] = copy
        names.append(name)
    return names, copies


def keep_opponents(folder: Path, domain: AnyDomain) -> AnyDomain:
    """Copy the domain's trained opponents into a run's folder, and give the domain that plays against the copies."""
    names, copies = name_opponents(domain)
    for name, copy in copies.items():
        if not all((folder / name / path).exists() for path in copy.files):
            write_files(folder / name, copy.files)
    return vary(domain, opponents=[folder / name if name in copies else name for name in names]) if copies else domain
