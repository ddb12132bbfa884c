"""The prepared files that a reader writes for the dense-future task.

Videos lie end to end in the labels and in any array of frames. Their index has a row for each: its
`name`, its `num_frames`, and in `split<k>` its subset.
"""

VIDEOS_FILE = "videos.arrow"
FRAME_LABELS_FILE = "labels.arrow"


def recognised_file(split: int | None) -> str:
    """A recogniser's labels for the observed parts of a split's test videos."""
    return f"recognised{split}.arrow"
