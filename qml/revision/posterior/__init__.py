"""Two posteriors over the whole Q-matrix, and what the default forest reads from them.

One takes mastery to be all or nothing, and is sharp when that is true. The other was learned from
simulated tests that have every kind of misfit at once.

In the compiled code, a q-vector or a profile is an integer with one bit for each attribute. A row
of `answers` has 1 for each item that a person answered wrongly, then 1 for each answered rightly.
"""
