from .analysis import analyze as analyze
from .data.cleaning import Cleaner as Cleaner
from .data.cleaning import clean as clean
from .data.q_checks import check_q_matrix as check_q_matrix
from .data.q_matrix import QMatrix as QMatrix
from .data.reading import read_q_matrix as read_q_matrix
from .data.reading import read_responses as read_responses
from .diagnostics.fit import fit_statistics as fit_statistics
from .errors import InputError as InputError
from .forests.forest import Forest as Forest
from .imputation.rfti import RFTIImputer as RFTIImputer
from .models.gdina import GDINA as GDINA
from .models.mix_dina import MixDINA as MixDINA
from .models.multi_strategy import MultiStrategyDINA as MultiStrategyDINA
from .models.nida import NIDA as NIDA
from .models.polytomous import PolytomousDINA as PolytomousDINA
from .revision.candidates import candidate_features as candidate_features
from .revision.methods.forest import EntryForest as EntryForest
from .revision.methods.gdi import GDI as GDI
from .revision.methods.hull import Hull as Hull
from .revision.methods.mlr_b import MLRB as MLRB
from .revision.methods.published import PublishedForest as PublishedForest
from .revision.methods.wald import Wald as Wald
from .revision.reviser import QMatrixReviser as QMatrixReviser
from .simulation.recovery import profile_recovery as profile_recovery
from .simulation.recovery import q_recovery as q_recovery
from .simulation.simulate import simulate as simulate
from .storage import load as load
from .storage import save as save

__version__: str
__all__: list[str]
