"""Imputing missing responses with random forests, and how much their treatment matters."""
