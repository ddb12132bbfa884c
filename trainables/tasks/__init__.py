"""Tasks say what a sample, a target and a score are."""

from typing import Any

from trainables.rounds import Setup
from trainables.tasks.base import Task
from trainables.tasks.dense import DenseFuture
from trainables.tasks.next_action import NextAction

TASKS: dict[str, type[Task[Any]]] = {"dense": DenseFuture, "next-action": NextAction}


def open_task(setup: Setup) -> Task[Any]:
    return TASKS[setup.data.description.task](setup.data, setup.settings, setup.refit)
