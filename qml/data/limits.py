"""The stated limits on input, each checked before anything large is allocated."""

from qml.errors import LimitError

MAX_ATTRIBUTES = 200
MAX_ITEMS = 5_000
MAX_COLUMNS = 16_384  # a worksheet's width; leaves room for columns that are not items
MAX_CELLS = 200_000_000
MAX_FILE_BYTES = 1_000_000_000  # for a workbook or a model file, once unpacked
MAX_ITEM_FILE_CELLS = 1_000_000  # in the file of a Q-matrix, a key or locked entries
MIN_SCORE, MAX_SCORE = 0.01, 100  # of an item's full marks


def check_limit(count: int, limit: int, what: str, remedy: str = "") -> None:
    """Raise `LimitError` if there are more than `limit` of `what`."""
    if count > limit:
        raise LimitError(
            f"qml takes at most {limit:,} {what}; received {count:,}. {remedy}".strip()
        )
