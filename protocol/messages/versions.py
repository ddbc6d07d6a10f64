"""The versions of the protocol that a player or a trainer may ask for, and the first to have each feature."""

OLDEST, NEWEST = 7, 19

NAMED_PARAMETERS = 8  # and the names and counts in `fullstate`
OWN_PORT = 8  # a client must send to the port that answered it, and is warned of a missing NUL
HEARING_AT_STEP = 8  # with the speaker's team
ARM = 8  # and attention
TACKLE_MARK = 8
TACKLE_DIRECTION = 12  # Before, a tackle's argument is its power.
COLLISIONS = 12
KICK_MARK = 13
STAMINA_CAPACITY = 13
FOULS = 14  # and a goalie's player type in `fullstate`
FOCUS_POINT = 18
SYNCH_SEE = 18  # without asking
FAR_TEAM_NAMES = 18
