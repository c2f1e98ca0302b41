"""Four posteriors over the whole Q-matrix, and what the default forest reads from them.

One takes mastery to be all or nothing, and is sharp when that is true. One takes skills to come in
degrees. One only takes alike items to need alike things, and stays sound when neither model fits.
One was learned from simulated tests that have every kind of misfit at once.

In the compiled code, a q-vector or a profile is an integer with one bit for each attribute. A table
of `answers` has one row for each person: 1 for each item answered wrongly, then 1 for each answered
rightly.
"""
