"""Forming a group's torch process group. A group on one node meets through a file.

Ray Train's own set-up opens torch's store on every network interface, without authentication,
even for a single worker on an embedded Ray.
"""

import os
import socket
import tempfile
from datetime import timedelta
from uuid import uuid4

import psutil
import ray
import torch
from ray.train.collective import broadcast_from_rank_zero
from torch import distributed

from trainables.training.team import Team


def join_group(device: torch.device, timeout_s: float) -> Team:
    context = ray.train.get_context()
    team = Team(device, context.get_world_rank(), context.get_world_size())
    if team.size > 1:
        on_one_node = context.get_local_world_size() == team.size
        if not on_one_node:
            _use_rays_interface()
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            broadcast_from_rank_zero(_meeting_point(on_one_node) if team.leads else None),
            timeout=timedelta(seconds=timeout_s),
            rank=team.rank,
            world_size=team.size,
        )
    return team


def _use_rays_interface() -> None:
    """Gloo would listen where the host's name leads, which on many systems is loopback."""
    for name, addresses in psutil.net_if_addrs().items():
        if ray.util.get_node_ip_address() in (entry.address for entry in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)


def _meeting_point(on_one_node: bool) -> str:
    if on_one_node:
        return f"file://{tempfile.gettempdir()}/cyclesweep-{uuid4().hex}"
    with socket.create_server((ray.util.get_node_ip_address(), 0)) as probe:
        host, port = probe.getsockname()
    return f"tcp://{host}:{port}"
