"""50Salads: dense forecasts on its five standard splits."""

from dataclasses import replace

from search_spaces import dense
from search_spaces._dense_tables import SALADS_TABLES
from trainables.datasets.mstcn import MsTcnFolder

SWEEP = replace(
    dense.SWEEP,
    dataset=MsTcnFolder(
        how_to_get="Unpack MS-TCN's archive from zenodo.org/record/3625992, and find its 50salads "
        "folder, which holds mapping.txt, features, groundTruth and splits."
    ),
    tables=SALADS_TABLES,
    any_folder=False,
)
