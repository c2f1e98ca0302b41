"""Lets ``python -m qml`` stand for ``qml``."""

from qml.cli.main import main

main()
