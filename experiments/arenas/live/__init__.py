"""Play over UDP, on servers that we start or that someone else did."""
