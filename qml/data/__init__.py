"""The responses and the Q-matrix, matched by name and put in order once."""
