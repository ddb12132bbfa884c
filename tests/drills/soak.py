"""`make soak`: kill a part of a sweep at 50 random moments, and compare it with one left in peace.

Moments include start-up, the refits and the delivery to MLflow. Arguments: the seed, and the kills.
"""

import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import TimeoutExpired

import torch

from tests.drills.drill import PROCESSES, Drill, kill, outcome
from tests.drills.troubled import STEPS_PER_EPOCH
from tests.support import Head

ODDS = {"worker": 12, "actor": 12, "trial": 8, "controller": 3, "driver": 8, "Ctrl-C": 4, "head": 3}
TRIALS_AT_A_TIME = 12
LONGEST_PAUSE_S = 4


class Soak(ExitStack):
    """Whenever the sweep ends before the kills do, it is extended."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.drill, self.trials = folder, Drill(folder / "drill"), TRIALS_AT_A_TIME
        self.sizes, self.strikes = [self.trials], Counter()

    def start_head(self):
        self.close()
        self.head = self.enter_context(Head(self.folder, cpus=1, **self.drill.variables))

    def start_driver(self):
        command = self.drill.command(f"--trials={self.trials}", "--parallel=1")
        self.drill.start(command, self.head.environment)

    def wait(self, condition):
        while not condition():
            if self.drill.driver.poll() is not None:
                assert self.drill.driver.returncode == 0, self.drill.log.read_text()
                self.trials += TRIALS_AT_A_TIME
                self.sizes.append(self.trials)
                self.start_driver()
            time.sleep(0.05)

    def strike(self, part):
        """Whether there was such a process."""
        if part == "controller":
            if not kill(self.head.pid, PROCESSES[part]):
                return False
            self.drill.driver.wait(timeout=120)
        elif part in PROCESSES:
            return kill(self.head.pid, PROCESSES[part])
        if part == "head":
            kill(self.head.pid, "gcs_server"), kill(self.head.pid, "raylet")
            with suppress(TimeoutExpired):  # Ray gives a head a minute to come back.
                self.drill.driver.wait(timeout=3)
        self.drill.driver.send_signal(signal.SIGINT if part == "Ctrl-C" else signal.SIGKILL)
        self.drill.driver.wait(timeout=120)
        if part == "head":
            self.start_head()
        self.start_driver()
        return True

    def step(self, rng):
        if rng.random() < 0.7:  # Otherwise it strikes while the last blow is being repaired.
            before = len(self.drill.ledger())
            self.wait(lambda: len(self.drill.ledger()) > before)
        moment = time.monotonic() + rng.uniform(0, LONGEST_PAUSE_S)
        self.wait(lambda: time.monotonic() > moment)
        [part] = rng.choices(list(ODDS), list(ODDS.values()))
        if self.strike(part):
            self.strikes[part] += 1
            print(f"{self.strikes.total()}: {part}, at {len(self.drill.records())} chains")


def main(seed=1, num_kills=50):
    torch.set_num_threads(1)
    rng, folder = random.Random(seed), Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"In {folder}")
    with Soak(folder) as soak:
        soak.start_head()
        soak.start_driver()
        while soak.strikes.total() < num_kills:
            soak.step(rng)
        assert soak.drill.driver.wait(timeout=600) == 0, soak.drill.log.read_text()

    drill, twin = soak.drill, soak.drill.uninterrupted(*soak.sizes)
    assert outcome(drill.run) == outcome(twin.run)
    drill.check_mlflow(soak.trials)
    repeated = (len(drill.ledger()) - len(twin.ledger())) / STEPS_PER_EPOCH
    print(
        f"{dict(soak.strikes)}: {soak.trials} trials as if undisturbed; {repeated} epochs repeated"
    )
    assert repeated <= num_kills


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
