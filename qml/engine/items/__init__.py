"""Item models. To add one, write its class in a new file and name it here."""

from qml.engine.items.additive import ACDM, LLM, RRUM
from qml.engine.items.base import ItemModel
from qml.engine.items.pooled import DINA, DINO
from qml.engine.items.saturated import SaturatedItems

ITEM_MODELS: dict[str, type[ItemModel]] = {
    "gdina": SaturatedItems,
    "dina": DINA,
    "dino": DINO,
    "acdm": ACDM,
    "llm": LLM,
    "rrum": RRUM,
}
