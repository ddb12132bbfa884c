"""The prepared files that a reader writes for the next-action task.

Beside one array of frames, each split has a table with one row for each sample:

    id, subset, action   `subset` is one of those below, or PRIVATE and a challenge file's name
    scored               whether the row counts in its subset's metrics
    past                 the rows of its frames, a step apart; NO_FRAME if the sample is discarded
    future               the rows of frames inside the action, or NO_FRAME (training only)
    observed_action      for a cut after each of the last past frames (training only)
    in_GROUP             whether it is in a group that has metrics of its own
"""

TRAIN = "train"
HELD_OUT = "held_out"
"""Validation data during a search, and training data in a refit."""
VALIDATION = "validation"
TEST = "test"
PRIVATE = "private_"

GROUP = "in_"
NO_FRAME = -1
HEADER_FILE = "challenge.json"


def samples_file(split: int) -> str:
    return f"samples{split}.arrow"
