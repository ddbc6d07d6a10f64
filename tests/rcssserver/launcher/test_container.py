"""What is particular to containers. test_official.py runs on them too."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from touchline.core.errors import InputError, TouchlineError
from touchline.rcssserver.container import start_container
from touchline.rcssserver.launcher.engine import find_engine
from touchline.rcssserver.launcher.image import image_files

podman = pytest.mark.needs("rcssserver", "podman")


@pytest.fixture
def only_docker(tmp_path, monkeypatch):
    """Puts a script with this body on PATH as the only engine."""

    def install(body):
        (tmp_path / "docker").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "docker").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return install


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every engine is in a virtual machine")
@pytest.mark.parametrize(
    ("system", "security", "uid", "network", "user"),
    [
        ("Ubuntu 24.04", ["name=seccomp,profile=builtin"], 1000, "internal", "1000"),
        ("Ubuntu 24.04", None, 0, "none", "0"),
        ("Ubuntu 24.04", ["name=rootless"], 1000, "none", "0"),
        ("Docker Desktop", [], 1000, "host", "0"),
    ],
)
def test_each_kind_of_docker_gets_a_network_we_can_reach(
    system, security, uid, network, user, only_docker, monkeypatch
):
    only_docker(f"echo '{json.dumps({'OperatingSystem': system, 'SecurityOptions': security})}'")
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    engine = find_engine()
    assert (engine.network, engine.as_us[1].split(":")[0]) == (network, user)


@pytest.mark.parametrize("body", ["echo no daemon >&2; exit 1", """echo '{"ServerErrors": ["no daemon"]}'"""])
def test_a_docker_that_is_not_running_is_quoted(body, only_docker):
    only_docker(body)
    with pytest.raises(TouchlineError, match="no daemon\nStart Docker"):
        start_container({})


def test_snaps_docker_is_refused_at_once(only_docker):
    info = {"OperatingSystem": "Ubuntu Core 22", "SecurityOptions": [], "DockerRootDir": "/var/snap/docker/common/var"}
    only_docker(f"echo '{json.dumps(info)}'")
    with pytest.raises(InputError, match="Snap package"):
        start_container({})


def test_on_macos_podman_gives_way_to_docker_or_is_refused_at_once(only_docker, tmp_path, monkeypatch):
    only_docker("echo {}")
    shutil.copy(tmp_path / "docker", tmp_path / "podman")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert find_engine().name == "docker"
    (tmp_path / "docker").unlink()
    with pytest.raises(InputError, match="Outside Linux, Podman"):
        start_container({})


def test_a_missing_engine_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Neither podman nor docker"):
        start_container({})


@podman
@pytest.mark.parametrize("name", ["localhost/touchline-absent", "Not A Name", "--help"])
def test_a_missing_image_is_not_pulled(name, image):
    with pytest.raises(InputError, match="touchline pulls none"):
        start_container({}, image=name)


@pytest.fixture
def derive(image, tmp_path):
    """Builds a variant of the test image from further lines of a Containerfile."""
    name = f"{image}-variant"

    def build(*lines):
        (tmp_path / "Containerfile").write_text("\n".join([f"FROM {image}", *lines]))
        find_engine().run("build", "--pull-never", "--layers=false", "--tag", name, str(tmp_path))
        return name

    yield build
    subprocess.run(["podman", "rmi", "--no-prune", name], check=True, capture_output=True)


@podman
def test_an_image_with_its_own_user_folder_and_entry_point_works(derive, tmp_path):
    image = derive("WORKDIR /elsewhere", "USER 4321", 'ENTRYPOINT ["/start.sh"]')
    start_container({}, image=image, log_dir=tmp_path / "logs").close()
    assert sorted(log.suffix for log in (tmp_path / "logs").iterdir()) == [".rcg", ".rcl"]


@podman
def test_an_image_without_the_server_is_explained_and_leaves_nothing(derive, containers):
    with pytest.raises(TouchlineError, match=r"(?s)did not start.*not found"):
        start_container({}, image=derive("ENV PATH=/nowhere"))
    assert containers() == []


@podman
def test_a_bad_option_is_explained_from_inside_a_container(image, containers):
    with pytest.raises(InputError, match="takes a whole number"):
        start_container({"half_time": "1.5"}, image=image)
    assert containers() == []


@podman
def test_the_commands_build_an_image_and_find_it_ready(image, touchline):
    name = f"{image}-command"
    assert "no image" in touchline("doctor", "--image", name).stdout
    built = touchline("image", "--image", name)
    report = touchline("doctor", "--image", name).stdout
    subprocess.run(["podman", "rmi", "--no-prune", name], check=True, capture_output=True)
    assert built.returncode == 0 and f"--server container --image {name}" in built.stdout
    assert "native     ready" in report and "container  ready" in report


def test_a_script_cannot_be_wrapped(tmp_path):
    (tmp_path / "rcssserver").write_text("#!/bin/sh\n")
    with pytest.raises(InputError, match="not a Linux program file"):
        image_files(str(tmp_path / "rcssserver"))


@podman
def test_a_name_that_no_image_can_have_is_bad_input(touchline):
    done = touchline("image", "--image", "My Server")
    assert done.returncode == 2 and "'My Server' cannot name an image" in done.stderr
