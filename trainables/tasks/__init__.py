"""Tasks say what a sample, a target and a score are."""

from pkgutil import resolve_name
from typing import Any

from trainables.rounds import Setup
from trainables.tasks.base import Task

TASKS = {
    "dense": "trainables.tasks.dense.task:DenseFuture",
    "next-action": "trainables.tasks.next_action.task:NextAction",
    "next-label": "trainables.tasks.next_action.plain_labels:NextLabel",
    "segments": "trainables.tasks.recognition.segments:Segments",
    "clips": "trainables.tasks.recognition.clips:Clips",
    "cached-clips": "trainables.tasks.recognition.clips:CachedClips",
}


def open_task(setup: Setup) -> Task[Any]:
    kind = resolve_name(TASKS[setup.data.description.task])
    task: Task[Any] = kind(setup.data, setup.settings, setup.refit)
    return task
