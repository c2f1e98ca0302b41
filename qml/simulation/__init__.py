"""Simulated tests, and how well a method recovers what they were made from."""

from qml.simulation.condition import Condition
from qml.simulation.mistakes import misspecify
from qml.simulation.q_matrices import random_q_matrix
from qml.simulation.recovery import profile_recovery, q_recovery
from qml.simulation.simulate import SimulatedTest, simulate

__all__ = [
    "Condition",
    "SimulatedTest",
    "misspecify",
    "profile_recovery",
    "q_recovery",
    "random_q_matrix",
    "simulate",
]
