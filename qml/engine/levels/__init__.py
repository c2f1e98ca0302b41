"""Skills that come by degrees: a normal ogive under the Q-matrix, fitted on arrays."""
