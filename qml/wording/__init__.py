"""What the wording of the items says about a Q-matrix."""
