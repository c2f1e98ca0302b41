"""The whole job as one result: clean, check, revise, fit, compare, diagnose, write."""

# When a model is saved, skops looks for each of SciPy's functions in every module loaded before
# this one. So it comes ahead of pandas and numba, which saves a tenth of a short command.
import scipy.special  # noqa: F401
