"""From percepts to a player's belief about itself, the ball and the other players."""
