"""Revising a Q-matrix: the evidence, the methods, and training the forests."""
