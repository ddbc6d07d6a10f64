"""The physics and the vision that games will really have, which a server that is already running decides."""

import re

from touchline.core.errors import InputError
from touchline.experiments.arenas import ArenaOptions
from touchline.experiments.domains import Domain, vary
from touchline.protocol.messages.official import SERVER_PARAM
from touchline.soccer.params import DEFAULTS, make_params
from touchline.soccer.tasks import Setup
from touchline.soccer.vision import view_angle

# Options that shape play, beyond those that our simulator has.
_PHYSICAL = re.compile("wind|weight|power|moment|neck|_angle|rand_factor|noise|tackle|slowness|hear_|audio|say_msg")


def in_force(domain: Domain, options: ArenaOptions) -> tuple[Domain, str]:
    """The task with its server's physics, and the kind of vision. A running server must have all that was set."""
    options.check_for(domain)
    if options.address is None or not isinstance(domain, Setup):
        return domain, options.vision
    from touchline.experiments.arenas.live.team import read_server_params
    from touchline.rcssserver.running import RunningServer

    announced = read_server_params(RunningServer(*options.address))
    theirs = {name: f"{value:.12g}" for name, value in announced.items() if isinstance(value, float)}
    for name, value in domain.physics.items():
        if theirs.get(name) != value:
            raise InputError(
                f"The server at {options.server} has {name}={theirs.get(name, 'no such option')}, and these games "
                f"need {value}. Start it with --set {name}={value}"
            )
    params = make_params(announced)
    vision = "full" if params["fullstate_l"] else "noisy" if view_angle(params, 0) >= 360 else "cone"
    usual = SERVER_PARAM | domain.server_options(vision)
    names = [name for name in theirs if name in usual and (name in DEFAULTS or _PHYSICAL.search(name))]
    changed = {
        name: theirs[name]
        for name in names
        if not name.startswith("keepaway") and float(theirs[name]) != float(usual[name].replace("true", "1"))
    }
    return vary(domain, physics={**domain.physics, **changed}), vision
