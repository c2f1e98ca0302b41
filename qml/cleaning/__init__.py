"""The checks of responses and of a Q-matrix, and what is done about them."""
