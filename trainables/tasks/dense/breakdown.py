"""A dense forecast's score for each class, and timelines from its best video to its worst."""

from collections.abc import Sequence

import numpy as np

from trainables.breakdown import Breakdown, Timeline
from trainables.data.arrow import Integers
from trainables.files import digest
from trainables.tasks.base import Views
from trainables.tasks.breakdowns import class_scores, evenly_spaced, spans
from trainables.tasks.dense.videos import Videos

NUM_TIMELINES = 7


def dense_breakdown(
    names: Sequence[str], videos: Videos, cuts: Views, forecasts: list[Integers], tallies: Integers
) -> Breakdown:
    """`tallies` have the shape [videos, α, β, 2, C]. Timelines are those of the latest cut."""
    hits, totals = np.moveaxis(tallies, -2, 0)
    in_cells = hits.sum(axis=0) / totals.sum(axis=0).clip(min=1)
    scores = 100 * in_cells.sum(axis=(0, 1)) / totals.any(axis=0).sum(axis=(0, 1)).clip(min=1)

    latest = np.flatnonzero(cuts["share"] == cuts["share"].max())
    timelines = [_timeline(names, videos, cuts[number], forecasts[number]) for number in latest]
    truths = sorted((timeline.video, timeline.past, timeline.future) for timeline in timelines)
    timelines.sort(key=lambda timeline: -timeline.accuracy)
    return Breakdown(
        truth=digest(truths),
        measure="the share of its frames forecast rightly, averaged over the spans that have it",
        unit="videos",
        classes={"action": class_scores(names, totals.any(axis=(1, 2)).sum(axis=0), scores)},
        timelines=[timelines[place] for place in evenly_spaced(len(timelines), NUM_TIMELINES)],
    )


def _timeline(names: Sequence[str], videos: Videos, cut: Views, forecast: Integers) -> Timeline:
    video, num_observed = int(cut["video"]), int(cut["num_observed"])
    labels, shown_rows = videos.labels_of(video), cut["first_shown_row"] + np.arange(num_observed)
    future = labels[num_observed : num_observed + len(forecast)]
    return Timeline(
        video=str(videos.names[video]),
        past=spans(names, labels[:num_observed]),
        shown=[] if videos.has_features else spans(names, videos.shown_labels(shown_rows)),
        future=spans(names, future),
        forecast=spans(names, forecast),
        accuracy=round(100 * float((future == forecast).mean()), 3),
    )
