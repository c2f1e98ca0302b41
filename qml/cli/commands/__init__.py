"""One module for each command, named after it, with a function `run`.

Heavy imports belong inside `run`, so that ``qml --help`` stays quick.
"""
