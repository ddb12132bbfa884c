"""Breakfast: dense forecasts on its four standard splits."""

from dataclasses import replace

from search_spaces import dense
from search_spaces._dense_tables import BREAKFAST_TABLES
from trainables.datasets.addresses import BREAKFAST_ARCHIVE
from trainables.datasets.mstcn.folder import MsTcnFolder

SWEEP = replace(
    dense.SWEEP,
    dataset=MsTcnFolder(
        how_to_get="Run `python -m orchestrator.prepare breakfast --download`, or unpack the "
        "breakfast folder of MS-TCN's archive from zenodo.org/record/3625992.",
        archive=BREAKFAST_ARCHIVE,
    ),
    tables=BREAKFAST_TABLES,
    any_folder=False,
)
