"""Forming a group's torch process group, listening only on the address that Ray itself uses.

Ray Train's own set-up opens torch's store on every network interface, without authentication,
even for a single worker and on an embedded Ray.
"""

import socket
from dataclasses import dataclass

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
    if team.size == 1:
        return team
    address = descriptor = None
    if team.leads:
        listener = socket.create_server((ray.util.get_node_ip_address(), 0))
        address, descriptor = listener.getsockname(), listener.detach()
    host, port = broadcast_from_rank_zero(address)
    store = distributed.TCPStore(host, port, team.size, team.leads, master_listen_fd=descriptor)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=team.rank, world_size=team.size)
    return team
