"""50Salads: dense forecasts on its five standard splits."""

from dataclasses import replace

from orchestrator.space import Uniform
from search_spaces import dense
from search_spaces._dense_tables import SALADS_TABLES
from trainables.datasets.addresses import SALADS_ARCHIVE
from trainables.datasets.mstcn.folder import MsTcnFolder

SWEEP = replace(
    dense.SWEEP,
    dataset=MsTcnFolder(
        how_to_get="Run `python -m orchestrator.prepare salads --download`, or unpack the "
        "50salads folder of MS-TCN's archive from zenodo.org/record/3625992.",
        archive=SALADS_ARCHIVE,
    ),
    # Eight validation videos cannot choose this well, so it stays near the value that theory gives.
    defaults=dense.SWEEP.defaults.updated({"class_balance": 1}),
    ranges={**dense.SWEEP.ranges, "class_balance": Uniform(0.95, 1.1)},
    tables=SALADS_TABLES,
    any_folder=False,
)
