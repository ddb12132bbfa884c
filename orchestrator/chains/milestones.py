"""The points at which a trial's chain waits for the search to let it go on."""

import asyncio
from dataclasses import dataclass


@dataclass(frozen=True)
class Rung:
    """The base round has reached an epoch at which trials are compared. `score` is its best."""

    epoch: int
    score: float


@dataclass(frozen=True)
class BaseFinished:
    """The chain would now start its cycles."""

    score: float


@dataclass(frozen=True)
class Ended:
    """The chain's record is final."""


Milestone = Rung | BaseFinished | Ended


class Gate:
    """Asking for a milestone passes all before it, so a restarted trial can simply ask again."""

    def __init__(self) -> None:
        self._milestones: list[Milestone] = []
        self._num_passed = 0
        self._closed = False
        self._changed = asyncio.Condition()

    async def reach(self, milestone: Milestone) -> bool:
        """The chain's side: announce a milestone, and learn whether to go on."""
        async with self._changed:
            index = len(self._milestones)
            self._milestones.append(milestone)
            self._changed.notify_all()
            if not isinstance(milestone, Ended):
                await self._changed.wait_for(lambda: self._closed or self._num_passed > index)
            return self._num_passed > index

    async def advance_to(self, index: int) -> Milestone:
        """The search's side: let the chain run to its milestone of this number, or its end."""
        async with self._changed:
            self._num_passed = max(self._num_passed, index)
            self._changed.notify_all()
            await self._changed.wait_for(
                lambda: len(self._milestones) > index or Ended() in self._milestones
            )
            return self._milestones[: index + 1][-1]

    async def close(self) -> None:
        """Refuse every milestone that has not been passed."""
        async with self._changed:
            self._closed = True
            self._changed.notify_all()
