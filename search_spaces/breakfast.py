"""Breakfast: dense forecasts on its four standard splits."""

from dataclasses import replace

from search_spaces import dense
from search_spaces._dense_tables import BREAKFAST_TABLES
from trainables.datasets.mstcn import MsTcnFolder

SWEEP = replace(dense.SWEEP, dataset=MsTcnFolder(), tables=BREAKFAST_TABLES, any_folder=False)
