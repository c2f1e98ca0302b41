"""Training the forests on simulated tests."""
