"""A whole network in a round: running it on views, and storing it with its representations."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from trainables.data.arrow import Floats, write_array
from trainables.models.base import Model, build_model
from trainables.rounds import NETWORK_FILE, Link, RoundSpec
from trainables.settings import Settings
from trainables.tasks.base import Subset, Task, Views, in_batches
from trainables.tensors import RecognitionShape, Shape
from trainables.training.team import Team
from trainables.training.watchdog import pulse

T = TypeVar("T")


def representations_file(subset: Subset) -> str:
    return f"{subset}.arrow"


def cached_subsets(spec: RoundSpec) -> list[Subset]:
    return ["train", "validation"] if spec.stop_epoch is None else ["train"]


def loaded(task: Task[Any], load: Callable[[Views], T], batches: Iterable[Views]) -> Iterator[T]:
    """Where video is decoded, each batch is loaded while the one before it is in use."""
    if not task.decodes:
        yield from map(load, batches)
        return
    with ThreadPoolExecutor(1) as thread:
        loading = (thread.submit(load, batch) for batch in batches)
        for current, _ in pairwise(chain(loading, [None])):
            assert current
            yield current.result()


def represent(network: Model, task: Task[Any], views: Views, device: torch.device) -> Tensor:
    parts = []
    for observation in loaded(task, task.observe, task.in_parts(views)):
        parts.append(network.represent(observation.to(device)))
        pulse()
    return torch.cat(parts)


def load_network(link: Link, task: Task[Any]) -> Model:
    return network_of(link, task.shape, task.settings)


def network_of(link: Link, shape: Shape | RecognitionShape, settings: Settings) -> Model:
    network = build_model(shape, settings)
    network.load_state_dict(load_file(link.folder / NETWORK_FILE))
    return network


@torch.no_grad()
def save_network(
    network: Model, task: Task[Any], spec: RoundSpec, team: Team, folder: Path
) -> None:
    """Every worker calls this, and the leader writes. Later rounds read the representations."""

    def block(views: Views) -> Floats:
        return represent(network, task, views, team.device).cpu().numpy()

    for subset in cached_subsets(spec):
        blocks = team.map(block, in_batches(task.views(subset)))
        if team.leads:
            write_array(folder / representations_file(subset), blocks)
        else:
            deque(blocks, maxlen=0)
    if team.leads:
        # One entry, as safetensors writes several in a random order, which would change digests.
        identity = {"cyclesweep": json.dumps(task.data.description.identity())}
        weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
        save_file(weights, folder / NETWORK_FILE, identity)
