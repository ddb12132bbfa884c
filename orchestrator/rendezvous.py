"""Forming a group's torch process group. A group on one node meets through a file.

Ray Train's own set-up opens torch's store on every network interface, without authentication,
even for a single worker on an embedded Ray.
"""

import socket
import tempfile
from dataclasses import dataclass
from uuid import uuid4

import ray
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig
from torch import distributed

from trainables.training.team import Team


class _DeferredBackend(Backend):
    share_cuda_visible_devices = True


@dataclass
class DeferredTorchConfig(TorchConfig):
    """Leaves the process group to `join_group`."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _DeferredBackend


def join_group(device: torch.device) -> Team:
    context = ray.train.get_context()
    team = Team(device, context.get_world_rank(), context.get_world_size())
    if team.size > 1:
        on_one_node = context.get_local_world_size() == team.size
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            broadcast_from_rank_zero(_meeting_point(on_one_node) if team.leads else None),
            rank=team.rank,
            world_size=team.size,
        )
    return team


def _meeting_point(on_one_node: bool) -> str:
    if on_one_node:
        return f"file://{tempfile.gettempdir()}/cyclesweep-{uuid4().hex}"
    with socket.create_server((ray.util.get_node_ip_address(), 0)) as probe:
        host, port = probe.getsockname()
    return f"tcp://{host}:{port}"
