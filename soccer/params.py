"""The server's parameters that shape play, under their official names."""

from collections.abc import Mapping

from touchline.core.records import Record, layout, new_record

# The defaults of rcssserver 19. Switches are 0 or 1.
DEFAULTS: dict[str, float] = {
    "ball_accel_max": 2.7,
    "ball_decay": 0.94,
    "ball_rand": 0.05,
    "ball_size": 0.085,
    "ball_speed_max": 3.0,
    "back_dash_rate": 0.7,
    "catch_ban_cycle": 5,
    "catch_probability": 1.0,
    "catchable_area_l": 1.2,
    "catchable_area_w": 1.0,
    "dash_angle_step": 1.0,
    "dash_power_rate": 0.006,
    "effort_dec": 0.005,
    "effort_dec_thr": 0.3,
    "effort_inc": 0.01,
    "effort_inc_thr": 0.6,
    "effort_init": 1.0,
    "effort_min": 0.6,
    "extra_stamina": 50.0,
    "foul_exponent": 10.0,
    "fullstate_l": 0,
    "fullstate_r": 0,
    "inertia_moment": 5.0,
    "keepaway_length": 20.0,
    "keepaway_width": 20.0,
    "kick_power_rate": 0.027,
    "kick_rand": 0.1,
    "kickable_margin": 0.7,
    "max_back_tackle_power": 0.0,
    "max_tackle_power": 100.0,
    "player_accel_max": 1.0,
    "player_decay": 0.4,
    "player_rand": 0.1,
    "player_size": 0.3,
    "player_speed_max": 1.05,
    "quantize_step": 0.1,
    "quantize_step_l": 0.01,
    "recover_dec": 0.002,
    "recover_dec_thr": 0.3,
    "recover_min": 0.5,
    "side_dash_rate": 0.4,
    "stamina_capacity": 130600.0,
    "stamina_inc_max": 45.0,
    "stamina_max": 8000.0,
    "tackle_back_dist": 0.0,
    "tackle_cycles": 10,
    "tackle_dist": 2.0,
    "tackle_exponent": 6.0,
    "tackle_power_rate": 0.027,
    "tackle_rand_factor": 2.0,
    "tackle_width": 1.25,
    "visible_angle": 90.0,
    "visible_distance": 3.0,
}

PARAMS = layout(**dict.fromkeys(DEFAULTS, "f8"))


def make_params(values: Mapping[str, float | str] | None = None) -> Record:
    """The defaults, overridden by a task's options or a `server_param` message. Other names are left out."""
    params = new_record(PARAMS)
    for name, default in DEFAULTS.items():
        value = (values or {}).get(name, default)
        params[name] = 1.0 if value == "true" else float(value)
    return params
