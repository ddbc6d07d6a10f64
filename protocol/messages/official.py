"""The parameters and play modes of rcssserver 19, as it announces them with a trainer, one player type and no logs."""

import math
from collections.abc import Mapping

from touchline.protocol.messages import versions


def _table(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


SERVER_PARAM = _table("""
    audio_cut_dist=50 auto_mode=0 back_dash_rate=0.7 back_passes=1 ball_accel_max=2.7 ball_decay=0.94 ball_rand=0.05
    ball_size=0.085 ball_speed_max=3 ball_stuck_area=3 ball_weight=0.2 catch_ban_cycle=5 catch_probability=1
    catchable_area_l=1.2 catchable_area_w=1 ckick_margin=1 clang_advice_win=1 clang_define_win=1 clang_del_win=1
    clang_info_win=1 clang_mess_delay=50 clang_mess_per_cycle=1 clang_meta_win=1 clang_rule_win=1 clang_win_size=300
    coach=1 coach_port=6001 coach_w_referee=0 connect_wait=300 control_radius=2 dash_angle_step=1
    dash_power_rate=0.006 dist_noise_rate=0.0125 drop_ball_time=100 effort_dec=0.005 effort_dec_thr=0.3
    effort_inc=0.01 effort_inc_thr=0.6 effort_init=1 effort_min=0.6 extra_half_time=100 extra_stamina=50
    fixed_teamname_l="" fixed_teamname_r="" focus_dist_noise_rate=0.0125 forbid_kick_off_offside=1 foul_cycles=5
    foul_detect_probability=0.5 foul_exponent=10 free_kick_faults=1 freeform_send_period=20 freeform_wait_period=600
    fullstate_l=0 fullstate_r=0 game_log_compression=0 game_log_dated=1 game_log_dir="./" game_log_fixed=0
    game_log_fixed_name="rcssserver" game_log_version=6 game_logging=0 game_over_wait=100 goal_width=14.02
    goalie_max_moves=2 golden_goal=0 half_time=300 hear_decay=1 hear_inc=1 hear_max=1 illegal_defense_dist_x=16.5
    illegal_defense_duration=20 illegal_defense_number=0 illegal_defense_width=40.32 inertia_moment=5 keepaway=0
    keepaway_length=20 keepaway_log_dated=1 keepaway_log_dir="./" keepaway_log_fixed=0
    keepaway_log_fixed_name="rcssserver" keepaway_logging=1 keepaway_start=-1 keepaway_width=20 kick_off_wait=100
    kick_power_rate=0.027 kick_rand=0.1 kick_rand_factor_l=1 kick_rand_factor_r=1 kickable_margin=0.7
    land_dist_noise_rate=0.00125 land_focus_dist_noise_rate=0.00125 landmark_file="~/.rcssserver-landmark.xml"
    log_date_format="%Y%m%d%H%M%S-" log_times=0 max_back_tackle_power=0 max_catch_angle=90 max_dash_angle=180
    max_dash_power=100 max_goal_kicks=3 max_tackle_power=100 maxmoment=180 maxneckang=90 maxneckmoment=180
    maxpower=100 min_catch_angle=-90 min_dash_angle=-180 min_dash_power=0 minmoment=-180 minneckang=-90
    minneckmoment=-180 minpower=-100 nr_extra_halfs=2 nr_normal_halfs=2 offside_active_area_size=2.5
    offside_kick_margin=9.15 olcoach_port=6002 old_coach_hear=0 pen_allow_mult_kicks=1 pen_before_setup_wait=10
    pen_coach_moves_players=1 pen_dist_x=42.5 pen_max_extra_kicks=5 pen_max_goalie_dist_x=14 pen_nr_kicks=5
    pen_random_winner=0 pen_ready_wait=10 pen_setup_wait=70 pen_taken_wait=150 penalty_shoot_outs=1
    player_accel_max=1 player_decay=0.4 player_rand=0.1 player_size=0.3 player_speed_max=1.05
    player_speed_max_min=0.75 player_weight=60 point_to_ban=5 point_to_duration=20 port=6000 prand_factor_l=1
    prand_factor_r=1 profile=0 proper_goal_kicks=0 quantize_step=0.1 quantize_step_l=0.01 record_messages=0
    recover_dec=0.002 recover_dec_thr=0.3 recover_init=1 recover_min=0.5 recv_step=10 red_card_probability=0
    say_coach_cnt_max=128 say_coach_msg_size=128 say_msg_size=10 send_comms=0 send_step=150 send_vi_step=100
    sense_body_step=100 side_dash_rate=0.4 simulator_step=100 slow_down_factor=1 slowness_on_top_for_left_team=1
    slowness_on_top_for_right_team=1 stamina_capacity=130600 stamina_inc_max=45 stamina_max=8000 start_goal_l=0
    start_goal_r=0 stopped_ball_vel=0.01 synch_micro_sleep=1 synch_mode=0 synch_offset=60 synch_see_offset=0
    tackle_back_dist=0 tackle_cycles=10 tackle_dist=2 tackle_exponent=6 tackle_power_rate=0.027 tackle_rand_factor=2
    tackle_width=1.25 team_actuator_noise=0 team_l_start="" team_r_start="" text_log_compression=0 text_log_dated=1
    text_log_dir="./" text_log_fixed=0 text_log_fixed_name="rcssserver" text_logging=0 use_offside=1 verbose=0
    visible_angle=90 visible_distance=3 wind_ang=0 wind_dir=0 wind_force=0 wind_none=0 wind_rand=0 wind_random=0
""")

PLAYER_PARAM = _table("""
    allow_mult_default_type=0 catchable_area_l_stretch_max=1.3 catchable_area_l_stretch_min=1
    dash_power_rate_delta_max=0 dash_power_rate_delta_min=0 effort_max_delta_factor=-0.004
    effort_min_delta_factor=-0.004 extra_stamina_delta_max=50 extra_stamina_delta_min=0
    foul_detect_probability_delta_factor=0 inertia_moment_delta_factor=25 kick_power_rate_delta_max=0
    kick_power_rate_delta_min=0 kick_rand_delta_factor=1 kickable_margin_delta_max=0.1
    kickable_margin_delta_min=-0.1 new_dash_power_rate_delta_max=0.0008 new_dash_power_rate_delta_min=-0.0012
    new_stamina_inc_max_delta_factor=-6000 player_decay_delta_max=0.1 player_decay_delta_min=-0.1
    player_size_delta_factor=-100 player_speed_max_delta_max=0 player_speed_max_delta_min=0 player_types=1 pt_max=1
    random_seed=-1 stamina_inc_max_delta_factor=0 subs_max=3
""")

PLAYER_TYPE = _table("""
    id=0 player_speed_max=1.05 stamina_inc_max=45 player_decay=0.4 inertia_moment=5 dash_power_rate=0.006
    player_size=0.3 kickable_margin=0.7 kick_rand=0.1 extra_stamina=50 effort_max=1 effort_min=0.6
    kick_power_rate=0.027 foul_detect_probability=0.5 catchable_area_l_stretch=1 unum_far_length=20
    unum_too_far_length=40 team_far_length=125.096 team_too_far_length=125.096 player_max_observation_length=125.096
    ball_vel_far_length=20 ball_vel_too_far_length=40 ball_max_observation_length=125.096 flag_chg_far_length=20
    flag_chg_too_far_length=40 flag_max_observation_length=125.096 dist_noise_rate=0.0125
    focus_dist_noise_rate=0.0125 land_dist_noise_rate=0.00125 land_focus_dist_noise_rate=0.00125
""")


# The parameters that versions after 8 added to each message.
_ADDED = {
    "server_param": {
        9: """auto_mode connect_wait game_over_wait keepaway keepaway_length keepaway_log_dated keepaway_log_dir
            keepaway_log_fixed keepaway_log_fixed_name keepaway_logging keepaway_start keepaway_width kick_off_wait
            nr_extra_halfs nr_normal_halfs pen_allow_mult_kicks pen_before_setup_wait pen_coach_moves_players pen_dist_x
            pen_max_extra_kicks pen_max_goalie_dist_x pen_nr_kicks pen_random_winner pen_ready_wait pen_setup_wait
            pen_taken_wait penalty_shoot_outs recover_init team_l_start team_r_start""",
        11: "ball_stuck_area",
        12: "extra_stamina max_back_tackle_power max_tackle_power player_speed_max_min synch_see_offset",
        13: """back_dash_rate dash_angle_step extra_half_time max_dash_angle max_dash_power min_dash_angle
            min_dash_power side_dash_rate stamina_capacity""",
        14: "foul_cycles foul_detect_probability foul_exponent golden_goal tackle_rand_factor",
        15: "red_card_probability",
        16: """fixed_teamname_l fixed_teamname_r illegal_defense_dist_x illegal_defense_duration illegal_defense_number
            illegal_defense_width""",
        17: "max_catch_angle min_catch_angle",
        19: "dist_noise_rate focus_dist_noise_rate land_dist_noise_rate land_focus_dist_noise_rate",
    },
    "player_param": {
        12: "allow_mult_default_type",
        14: """catchable_area_l_stretch_max catchable_area_l_stretch_min foul_detect_probability_delta_factor
            kick_power_rate_delta_max kick_power_rate_delta_min""",
    },
    "player_type": {
        14: "kick_power_rate foul_detect_probability catchable_area_l_stretch",
        18: """unum_far_length unum_too_far_length team_far_length team_too_far_length player_max_observation_length
            ball_vel_far_length ball_vel_too_far_length ball_max_observation_length flag_chg_far_length
            flag_chg_too_far_length flag_max_observation_length""",
        19: "dist_noise_rate focus_dist_noise_rate land_dist_noise_rate land_focus_dist_noise_rate",
    },
}

# Version 7 gets the values alone, in this order. Each -1 stands for a parameter that the server no longer has.
_UNNAMED = {
    "server_param": """
        goal_width inertia_moment player_size player_decay player_rand player_weight player_speed_max player_accel_max
        stamina_max stamina_inc_max recover_init recover_dec_thr recover_min recover_dec effort_init effort_dec_thr
        effort_min effort_dec effort_inc_thr effort_inc kick_rand team_actuator_noise prand_factor_l prand_factor_r
        kick_rand_factor_l kick_rand_factor_r ball_size ball_decay ball_rand ball_weight ball_speed_max ball_accel_max
        dash_power_rate kick_power_rate kickable_margin control_radius control_radius_width maxpower minpower maxmoment
        minmoment maxneckmoment minneckmoment maxneckang minneckang visible_angle visible_distance wind_dir wind_force
        wind_ang wind_rand kickable_area catchable_area_l catchable_area_w catch_probability goalie_max_moves
        ckick_margin offside_active_area_size wind_none wind_random say_coach_cnt_max say_coach_msg_size clang_win_size
        clang_define_win clang_meta_win clang_advice_win clang_info_win clang_mess_delay clang_mess_per_cycle
        half_time_cycles simulator_step send_step recv_step sense_body_step lcm_step say_msg_size hear_max hear_inc
        hear_decay catch_ban_cycle slow_down_factor use_offside forbid_kick_off_offside offside_kick_margin
        audio_cut_dist quantize_step quantize_step_l -1 -1 -1 -1 -1 -1 -1 coach coach_w_referee old_coach_hear
        send_vi_step start_goal_l start_goal_r fullstate_l fullstate_r drop_ball_time""",
    "player_param": """
        player_types subs_max pt_max player_speed_max_delta_min player_speed_max_delta_max stamina_inc_max_delta_factor
        player_decay_delta_min player_decay_delta_max inertia_moment_delta_factor dash_power_rate_delta_min
        dash_power_rate_delta_max player_size_delta_factor kickable_margin_delta_min kickable_margin_delta_max
        kick_rand_delta_factor extra_stamina_delta_min extra_stamina_delta_max effort_max_delta_factor
        effort_min_delta_factor""",
    "player_type": """
        id player_speed_max stamina_inc_max player_decay inertia_moment dash_power_rate player_size kickable_margin
        kick_rand extra_stamina effort_max effort_min""",
}


def _sided(names: str) -> list[str]:
    return [f"{name}_{side}" for name in names.split() for side in "lr"]


# A mode's number on the monitor's wire is its index plus one.
PLAY_MODES = (
    "before_kick_off",
    "time_over",
    "play_on",
    *_sided("kick_off kick_in free_kick corner_kick goal_kick goal"),
    "drop_ball",
    *_sided("offside penalty_kick"),
    "first_half_over",
    "pause",
    "human_judge",
    *_sided("foul_charge foul_push foul_multiple_attack foul_ballout back_pass free_kick_fault catch_fault"),
    *_sided("indirect_free_kick penalty_setup penalty_ready penalty_taken penalty_miss penalty_score illegal_defense"),
)


def write_parameters(values: Mapping[str, float], version: int = versions.NEWEST) -> list[bytes]:
    """The `server_param`, `player_param` and `player_type` messages of a server whose settings differ by `values`."""
    changed = {name: f"{value:.15g}" for name, value in values.items()}
    as_type = {**changed, "effort_max": changed.get("effort_init", PLAYER_TYPE["effort_max"])}
    return [
        _message("server_param", SERVER_PARAM, changed | _derived(SERVER_PARAM | changed), version),
        _message("player_param", PLAYER_PARAM, {}, version),
        _message("player_type", PLAYER_TYPE, as_type, version),
    ]


def _derived(server: Mapping[str, str]) -> dict[str, str]:
    """What only version 7 is told, since it follows from the rest."""

    def of(name: str) -> float:
        return float(server[name])

    steps = ["simulator_step", "send_step", "recv_step", "sense_body_step", *["synch_offset"] * int(of("synch_mode"))]
    return {
        "control_radius_width": f"{of('control_radius') - of('player_size'):g}",
        "kickable_area": f"{of('player_size') + of('kickable_margin') + of('ball_size'):g}",
        "half_time_cycles": f"{of('half_time') * 1000 / of('simulator_step'):.0f}",
        "lcm_step": str(math.lcm(*(int(of(name)) for name in steps))),
    }


def _message(kind: str, defaults: Mapping[str, str], changed: Mapping[str, str], version: int) -> bytes:
    values = {**defaults, **changed}
    if version < versions.NAMED_PARAMETERS:
        return f"({kind} {' '.join(values.get(name, name) for name in _UNNAMED[kind].split())})".encode()
    later = {name for since, names in _ADDED[kind].items() if since > version for name in names.split()}
    pairs = "".join(f"({name} {values[name]})" for name in defaults if name not in later)
    return f"({kind} {pairs})".encode()
