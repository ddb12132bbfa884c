"""Rating challenge files against the list whose samples they predict."""

from itertools import compress
from pathlib import Path

from trainables.data.prepared import Rating
from trainables.datasets.rulstm.lists import SampleList
from trainables.errors import InputError
from trainables.scores.next_action import Truth, leaderboard
from trainables.scores.submission import Submission, read_submissions
from trainables.scores.vocabulary import Vocabulary

_NAMED_IN_A_FOLDER = ("validation", "test", "seen", "unseen")


def rate_files(
    path: Path, lists: list[SampleList], wanted: list[str], vocabulary: Vocabulary, notes: list[str]
) -> list[Rating]:
    """Rate a file, or those below a folder, if it predicts a list whose name is `wanted`.

    Private lists are an error if nothing else is there.
    """
    ratings, private = [], []
    for file in _files(path):
        for submission in read_submissions(file):
            samples = max(lists, key=lambda s: len(submission.results.keys() & s.ids))
            if samples.path.name not in wanted:
                continue
            if samples.scored.any():
                ratings.append(_rate(submission, samples, vocabulary, notes))
            else:
                private.append(
                    f"{submission.name} predicts {samples.path.name}, whose labels are private."
                )
    if not ratings and not private:
        raise InputError(f"{path} has no predictions for {wanted[-1]}. Leave out --set split.")
    if not ratings:
        raise InputError(
            f"{private[0]} Upload it to the challenge's server, or give predictions for "
            f"{lists[0].path.name}."
        )
    ratings[-1].notes += private
    return ratings


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    names = [f"{stem}.json" for stem in _NAMED_IN_A_FOLDER]
    if not (files := sorted(file for name in names for file in path.rglob(name))):
        raise InputError(f"{path} holds none of {', '.join(names)}. Give the file itself.")
    return files


def _rate(
    submission: Submission, samples: SampleList, vocabulary: Vocabulary, notes: list[str]
) -> Rating:
    scored = samples.scored
    ids = list(compress(samples.ids, scored))
    if extra := sorted(submission.results.keys() - samples.ids):
        raise InputError(
            f"{submission.name} has {len(extra):,} id(s) that {samples.path} lacks, such as "
            f"{extra[0]}. Predict exactly that list's samples."
        )
    if missing := [sample for sample in ids if sample not in submission.results]:
        raise InputError(
            f"{submission.name} lacks {len(missing):,} id(s) of {samples.path}, such as "
            f"{missing[0]}. Give every sample an entry, with zeros if it has no prediction."
        )
    groups = {name: members[scored] for name, members in samples.groups.items()}
    truth = Truth(vocabulary.labels(samples.actions[scored]), groups)
    tallies, remarks = submission.tallies(ids, truth.labels, vocabulary)
    if not scored.all():
        remarks.append(f"{(~scored).sum()} sample(s) with no past are not scored, as in RU-LSTM.")
    return Rating(
        name=f"{submission.name} on {samples.path.name}",
        metrics=leaderboard(truth, tallies),
        notes=[*remarks, *notes],
    )
