"""How well Q-matrices are revised and found."""
