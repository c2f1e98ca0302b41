"""Filling gaps with random forests, and how much the treatment of gaps matters."""
