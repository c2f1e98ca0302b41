"""Measurement models whose parameters are pairs of a guess and a slip."""
