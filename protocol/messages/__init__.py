"""The messages between a server and its players, trainer and monitors."""
