"""When each kind of player decides, and what it does between decisions."""
