"""EGTEA Gaze+: the next action on its three standard splits, from RU-LSTM's features."""

from dataclasses import replace

from search_spaces import epic
from search_spaces._next_action_tables import EGTEA_TABLES
from trainables.datasets.rulstm.published import Egtea

SWEEP = replace(epic.SWEEP, dataset=Egtea(), tables=EGTEA_TABLES)
