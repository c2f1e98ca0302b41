"""Simulation studies: revision methods compared on the tests of a grid."""
