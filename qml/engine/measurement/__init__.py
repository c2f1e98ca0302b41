"""Measurement models: the probability of each score on each item, in each latent class.

`ItemSet` is the one protocol, and the others are its special cases. Two words recur:

- A *step* is one trial that a person passes or fails. A binary item has one; see `scoring`.
- A *pseudo-item* owns a set of probabilities. It is an item in G-DINA, a step of a polytomous item,
  an item under one strategy in Mix-DINA, or an attribute in NIDA.
"""
