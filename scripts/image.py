"""`touchline image`."""

from typing import Annotated

import typer


def image(
    name: Annotated[
        str | None, typer.Option("--image", metavar="NAME", help="The image's name, if not the one used by default.")
    ] = None,
) -> None:
    """Wrap the installed official server in a local container image."""
    from touchline.rcssserver.container import start_container
    from touchline.rcssserver.launcher.engine import find_engine
    from touchline.rcssserver.launcher.image import DEFAULT_IMAGE, build_image
    from touchline.rcssserver.native import find_server
    from touchline.scripts.output import notify

    server, engine, name = find_server(), find_engine(), name or DEFAULT_IMAGE
    build_image(engine, server, name)
    notify(f"Built {name} from {server} with {engine.name}.")
    start_container({}, image=name, notify=notify).close()
    print(f"The image works. Use it with --server container{'' if name == DEFAULT_IMAGE else f' --image {name}'}.")
