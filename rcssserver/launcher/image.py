"""Wrapping the installed server and its libraries in a local container image."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from touchline.core.errors import InputError, TouchlineError
from touchline.rcssserver.launcher.engine import Engine

DEFAULT_IMAGE = "localhost/touchline-rcssserver"
_HOME = Path("opt/rcssserver")  # As in the Containerfile.


def build_image(engine: Engine, server: str, image: str = DEFAULT_IMAGE) -> None:
    """Build `image` from the program file `server`."""
    with tempfile.TemporaryDirectory(prefix="touchline-image-") as context:
        for inside, source in image_files(server).items():
            target = Path(context, "root", inside)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        recipe = shutil.copy(Path(__file__).with_name("Containerfile"), context)
        try:
            engine.run("build", f"--tag={image}", f"--file={recipe}", context)
        except TouchlineError as error:
            if "invalid reference format" not in str(error):
                raise
            raise InputError(
                f"{image!r} cannot name an image. Give --image small letters, digits and dashes, such as my-server:19."
            ) from None


def image_files(server: str) -> dict[Path, str]:
    """Each file that the server needs, by its place in the image."""
    with open(server, "rb") as program:
        if sys.platform != "linux" or program.read(4) != b"\x7fELF":
            raise InputError(
                f"{server} is not a Linux program file, so an image cannot be made of it. Set $RCSSSERVER to the "
                "installed binary, not a script, or give --image an image that has rcssserver on its PATH."
            )
    # ldd lists nothing for a static binary, which needs nothing.
    listing = subprocess.run(["ldd", server], capture_output=True, text=True, errors="surrogateescape").stdout
    if missing := re.findall(r"(\S+) => not found", listing):
        raise InputError(f"{server} cannot find {', '.join(missing)}. Run `ldconfig`, or set $LD_LIBRARY_PATH.")
    files = {_HOME / "bin/rcssserver": server}
    for name, source in re.findall(r"^\t(.+?)(?: => (.+))? \(0x\w+\)$", listing, re.MULTILINE):
        if name.startswith("/"):  # The loader, which must be where the program names it.
            files[Path(name[1:])] = name
        elif source:
            files[_HOME / "lib" / name] = source
    return files
