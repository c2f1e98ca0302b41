"""Practice logs, and the choice of the next item."""
