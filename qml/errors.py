"""The errors and warnings that qml raises about its input."""


class InputError(ValueError):
    """Input that qml cannot use. The message names the cause and, where it can, the remedy."""


class LimitError(InputError):
    """Input past one of the stated limits."""


class ModelFileError(InputError):
    """A model file that is damaged, foreign, or from a later release."""


class DataWarning(UserWarning):
    """Usable input with something in it that the user should know about."""
