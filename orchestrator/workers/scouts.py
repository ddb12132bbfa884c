"""Asking a cluster for room for more worker groups."""

from typing import Any

from ray.util import placement_group, placement_group_table, remove_placement_group

from orchestrator.workers.layout import Layout


class Scouts:
    """Placement groups that hold no process. An autoscaler adds nodes for those that wait."""

    def __init__(self, layout: Layout) -> None:
        bundle = {name: amount for name, amount in layout.worker_resources.items() if amount}
        self._bundles = [bundle] * layout.workers
        self._waiting: list[Any] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def keep(self, count: int) -> None:
        while len(self._waiting) < count:
            self._waiting.append(placement_group(self._bundles))
        while len(self._waiting) > max(0, count):
            remove_placement_group(self._waiting.pop())

    def take_room(self) -> int:
        """How many have been placed. They give way to real groups."""
        placed = [s for s in self._waiting if placement_group_table(s)["state"] == "CREATED"]
        for scout in placed:
            self._waiting.remove(scout)
            remove_placement_group(scout)
        return len(placed)
