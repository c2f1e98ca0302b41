"""A model of the G-DINA family as an EM problem."""

from qml.arrays import Floats
from qml.engine.item_set import ItemSet
from qml.engine.latent import LatentModel
from qml.engine.structures import AttributeStructure


class FamilyModel(LatentModel):
    """An `ItemSet` under an attribute structure. The objective includes the items' prior."""

    measurement: ItemSet
    structure: AttributeStructure

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        updated, log_likelihood = super().step(parameters)
        if self.measurement.imagined is None:
            return updated, log_likelihood
        return updated, log_likelihood + self.measurement.log_prior(self.split(parameters)[0])
