"""The UDP clients of players and of the trainer."""
