"""Cognitive diagnosis: revise a Q-matrix, fit the G-DINA family, report mastery.

The public names are listed in ``__init__.pyi`` and imported on first use, so that the command
line starts quickly.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
