"""What a fitted model says about a set of responses: fit, classification and its accuracy."""
