"""What a player can do: run, kick, look and talk."""
