"""Markov chain Monte Carlo for gate models, on the tables of the E-step."""
