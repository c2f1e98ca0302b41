"""Estimation on plain arrays: one E-step, one EM loop, and the parts that plug into them."""
