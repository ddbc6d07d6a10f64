"""Judging advice by games: `review` holds it against a policy's, and `effect` trains with and without each rule."""
