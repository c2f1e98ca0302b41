"""Reading files, matching items by name, cleaning responses and checking a Q-matrix."""
