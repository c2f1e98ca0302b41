"""Draws an analysis, and computes no statistic."""
