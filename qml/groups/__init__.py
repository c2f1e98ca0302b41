"""Comparing groups: mastery rates, regressions and differential item functioning."""
