"""EPIC-KITCHENS-55, EPIC-KITCHENS-100 and EGTEA Gaze+, as RU-LSTM lays them out."""

from pathlib import Path

from trainables.data.downloads import Archive, Download, File
from trainables.data.next_action import PRIVATE, TEST, TRAIN, VALIDATION
from trainables.datasets import addresses
from trainables.datasets.annotations import EGTEA_VERBS, EK55_VERBS, EK100_VERBS
from trainables.datasets.people import GROUPS_FILE, hold_out, people_of
from trainables.datasets.rulstm import demo
from trainables.datasets.rulstm.files import (
    EGTEA_SPLITS,
    Action,
    Segment,
    read_egtea_actions,
)
from trainables.datasets.rulstm.folder import Lists, RulstmFolder
from trainables.datasets.rulstm.groups import MANY_SHOT_FILES, SUBSET_FILES
from trainables.datasets.rulstm.sampling import NUM_PAST_FRAMES
from trainables.datasets.rulstm.store import STORE_FILE, egtea_store
from trainables.errors import InputError
from trainables.settings import NextActionSettings

_EPIC_LISTS = {TRAIN: "training.csv", VALIDATION: "validation.csv"}


class Epic55(RulstmFolder):
    how_to_get = (
        "Fetch it with `python -m orchestrator.prepare epic --download`, or put training.csv, "
        "validation.csv and actions.csv from RULSTM/data/ek55 of github.com/fpv-iplab/rulstm in "
        "one folder, with that project's features as rgb/data.mdb (or flow, or obj)."
    )
    public_name = "ek55"
    verb_table = EK55_VERBS
    group_files = MANY_SHOT_FILES

    def lists(self) -> dict[int, Lists]:
        private = {f"{PRIVATE}seen": "test_seen.csv", f"{PRIVATE}unseen": "test_unseen.csv"}
        return {1: _EPIC_LISTS | private}

    def feature_downloads(self, folder: Path, settings: NextActionSettings) -> list[Download]:
        store = self.store(folder, 1, settings).name
        if settings.num_past_frames > NUM_PAST_FRAMES:
            store = f"{settings.modality}_full"
        return [File(f"{addresses.RULSTM_FEATURES}/{store}/{STORE_FILE}", f"{store}/{STORE_FILE}")]

    def write_demo(self, folder: Path) -> None:
        demo.write_demo(folder)


class Epic100(RulstmFolder):
    how_to_get = (
        "Fetch it with `python -m orchestrator.prepare epic100 --download`, or put the CSV files "
        "from RULSTM/data/ek100 of github.com/fpv-iplab/rulstm in one folder, with that project's "
        "features as rgb/data.mdb or rgb_full/data.mdb (or flow, or obj)."
    )
    public_name = "ek100"
    verb_table = EK100_VERBS
    group_files = SUBSET_FILES
    metric = "recall5_overall_action"
    numeric_ids = False
    scores_discarded = True

    def lists(self) -> dict[int, Lists]:
        return {1: _EPIC_LISTS | {f"{PRIVATE}test": "test_timestamps.csv"}}

    def challenge_header(self) -> dict[str, str | int]:
        # The levels of supervision are those that RU-LSTM declares for these features.
        levels = {"sls_pt": 1, "sls_tl": 4, "sls_td": 3}
        return {**super().challenge_header(), "version": "0.2", **levels}

    def feature_downloads(self, folder: Path, settings: NextActionSettings) -> list[Download]:
        url = f"{addresses.RULSTM_FEATURES}/ek100/{settings.modality}_full/{STORE_FILE}"
        return [File(url, f"{self.store(folder, 1, settings).name}/{STORE_FILE}")]

    def write_demo(self, folder: Path) -> None:
        demo.write_epic100_demo(folder)


class Egtea(RulstmFolder):
    """Its "validation" lists are the published test lists, so people are held out of training."""

    how_to_get = (
        "Fetch it with `python -m orchestrator.prepare egtea --download`, or put the CSV files "
        "from RULSTM/data/egtea of github.com/fpv-iplab/rulstm in one folder, with the "
        "TSN-C_3_egtea_... folders of that project's egtea.zip beside them."
    )
    public_name = "egtea"
    verb_table = EGTEA_VERBS
    verb_column = "verb"

    def lists(self) -> dict[int, Lists]:
        return {k: {TRAIN: f"training{k}.csv", TEST: f"validation{k}.csv"} for k in EGTEA_SPLITS}

    def sources(self, folder: Path, settings: NextActionSettings) -> list[Path]:
        return [*super().sources(folder, settings), folder / GROUPS_FILE]

    def store(self, folder: Path, split: int, settings: NextActionSettings) -> Path:
        return folder / egtea_store(split, _egtea_modality(settings))

    def read_actions(self, path: Path) -> list[Action]:
        return read_egtea_actions(path)

    def verb_key(self, action: Action) -> str:
        return action.name.partition("_")[0]

    def held_out_videos(self, folder: Path, split: int, training: list[Segment]) -> set[str]:
        videos = {segment.video for segment in training}
        if (folder / GROUPS_FILE).exists():
            return hold_out(videos, people_of(videos, folder), split)
        return hold_out(videos, {video: video.partition("-")[0] for video in videos}, split)

    def feature_downloads(self, folder: Path, settings: NextActionSettings) -> list[Download]:
        modalities = dict.fromkeys([_egtea_modality(settings), "rgb", "flow"])
        paths = [f"{egtea_store(k, m)}/{STORE_FILE}" for m in modalities for k in EGTEA_SPLITS]
        if all((folder / path).exists() for path in paths[: len(EGTEA_SPLITS)]):
            return []
        return [Archive(f"{addresses.RULSTM_FEATURES}/egtea.zip", tuple(paths))]

    def write_demo(self, folder: Path) -> None:
        demo.write_egtea_demo(folder)


def _egtea_modality(settings: NextActionSettings) -> str:
    if settings.modality == "obj":
        raise InputError("EGTEA Gaze+ has no object features. Set modality to rgb or flow.")
    return settings.modality
