"""The treatments of missing answers."""
