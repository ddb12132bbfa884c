"""A spot check of the videos that training reads from the user's folder, where they stay."""

from pathlib import Path

from trainables.data.arrow import read_table
from trainables.data.clips import SAMPLES_FILE
from trainables.data.prepared import PreparedData
from trainables.files import digest_files

NUM_CHECKED = 16


def differing_video(data: PreparedData) -> Path | None:
    """One that is missing, or is not the file that was prepared."""
    if data.description.task != "clips":  # All other tasks read only prepared files.
        return None
    samples = read_table(data.folder / SAMPLES_FILE)
    spaced = slice(None, None, max(1, len(samples["path"]) // NUM_CHECKED))
    for name, content in zip(samples["path"][spaced], samples["content"][spaced], strict=True):
        path: Path = data.source / name
        if not path.is_file() or digest_files(path, [path]) != content:
            return path
    return None
