"""Estimates, intervals, diagnoses and findings against a known truth."""
