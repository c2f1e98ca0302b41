"""The whole job as one result: clean, check, revise, fit, compare, diagnose, write."""
