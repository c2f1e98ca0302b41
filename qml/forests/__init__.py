"""Fitted random forests as plain arrays."""
