"""Markov chain Monte Carlo for the models of guesses and slips, on the tables of the E-step."""
