"""Long videos of coloured scenes, and the spreadsheet that labels them."""

from fractions import Fraction

import av
import numpy as np

from orchestrator.space import load_sweep
from trainables.data.prepared import OwnVideos
from trainables.data.workshop import Workshop, make_here
from trainables.settings.extraction import Extraction

COLOURS = {"chop onion": (220, 30, 30), "fry": (30, 220, 30), "serve, hot": (30, 30, 220)}
ACTION_S = 2


class Kitchen:
    """Videos, their spreadsheet, and `prepare --videos` without Ray."""

    def __init__(self, folder, backbone):
        self.videos, self.sheet, self.data = (
            folder / "videos",
            folder / "sheet.csv",
            folder / "data",
        )
        self.extraction = Extraction(backbone=str(backbone), size=32, rate=2)
        self.extracted, self._workshop = [], Workshop(folder / "parts", self._hands)

    def make(self, sweep="dense"):
        own = OwnVideos(self.videos, self.sheet, self.extraction)
        return load_sweep(sweep).dataset.from_videos(own, self.data, self._workshop)

    def add(self, *rows):
        self.sheet.write_text(self.sheet.read_text() + "".join(rows))

    def _hands(self, title, parts):
        self.extracted += [part.sources[0].name for part in parts.values() if part.wants_gpu]
        make_here(title, parts)


def write_timed_video(path, times_ms, pictures, codec="libx264", sound_from_ms=None, **options):
    """Each picture is shown from its own time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25)
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.time_base, context.thread_count = Fraction(1, 1000), 1
        if sound_from_ms is not None:
            sound = container.add_stream("pcm_s16le", 1000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 100), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 1000, sound_from_ms
            container.mux(sound.encode(silence))
        for time_ms, picture in zip(times_ms, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = int(time_ms)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def film_cook(path, number, num_actions=6):
    """The actions follow in turn, from a different one for each number. Returns their rows."""
    labels = [list(COLOURS)[(number + n) % len(COLOURS)] for n in range(num_actions)]
    times_ms = np.arange(0, 1000 * ACTION_S * num_actions, (40, 100, 125)[number % 3])
    shape = [(48, 64), (64, 36), (40, 40)][number % 3]
    colours = [COLOURS[labels[time // (1000 * ACTION_S)]] for time in times_ms]
    write_timed_video(path, times_ms, [np.full((*shape, 3), c, np.uint8) + number for c in colours])
    return [
        f'{path.name},0:{ACTION_S * n:02d},{ACTION_S * (n + 1)},"{label}",Cook {number}\n'
        for n, label in enumerate(labels)
    ]


def film_kitchen(folder, num_cooks, num_actions=6):
    """`folder` gets videos/ and sheet.csv."""
    rows = ["video,start,end,label,person\n"]
    for number in range(num_cooks):
        path = folder / "videos" / f"cook {number}.{'mkv' if number % 2 else 'mp4'}"
        rows += film_cook(path, number, num_actions)
    (folder / "sheet.csv").write_text("".join(rows))
