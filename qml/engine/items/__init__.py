"""Item models. To add one, write its class in a new file and name it here."""

from collections import ChainMap

from qml.engine.items.additive import ACDM, LLM, RRUM
from qml.engine.items.base import ItemModel
from qml.engine.items.pooled import DINA, DINO
from qml.engine.items.saturated import LCDM, SaturatedItems

ITEM_MODELS: dict[str, type[ItemModel]] = {
    "gdina": SaturatedItems,
    "dina": DINA,
    "dino": DINO,
    "acdm": ACDM,
    "llm": LLM,
    "rrum": RRUM,
}

NAMED_MODELS: ChainMap[str, type[ItemModel]] = ChainMap({"lcdm": LCDM}, ITEM_MODELS)
"""All that a user may name. The LCDM fits just as "gdina" does, so no rule tries it as a rival."""
