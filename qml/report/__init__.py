"""Lays out results as sentences, plots, a page or terminal text. It computes no statistic."""
