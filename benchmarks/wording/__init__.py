"""Studies of what the wording of the items says."""
