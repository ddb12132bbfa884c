"""The model of `troubled`. It finds its orders, and keeps its ledger, in $DRILL_FOLDER."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import torch
from torch import distributed

from trainables.models.a_act import AAct


def hang_for_ever():
    sum(range(10**18))  # It never releases the GIL.


FAULTS = {
    "raises": lambda: 1 / 0,
    "allocates": lambda: torch.ones(10**14),
    "is killed": lambda: os.kill(os.getpid(), signal.SIGKILL),  # As the kernel does, for memory.
    "hangs": hang_for_ever,
}


def read_orders(folder):
    return json.loads((folder / "orders.json").read_text())


class Troubled(AAct):
    def forward(self, observation, targets):
        folder = Path(os.environ["DRILL_FOLDER"])
        orders = read_orders(folder)
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        entry = {"trial": self.settings.lambda_s, "rank": rank, "pid": os.getpid()}
        with (folder / "ledger").open("a+") as ledger:
            print(json.dumps({**entry, "node": socket.gethostname()}), file=ledger, flush=True)
            ledger.seek(0)
            steps = [json.loads(line)["trial"] for line in ledger]
        while len(steps) >= read_orders(folder)["held_step"]:
            time.sleep(0.05)
        time.sleep(orders["step_s"])
        fault = orders["faults"].get(str(list(dict.fromkeys(steps)).index(entry["trial"])))
        FAULTS.get(fault, lambda: None)()
        losses = super().forward(observation, targets)
        return {**losses, "total": losses["total"] * (torch.nan if fault == "diverges" else 1)}
