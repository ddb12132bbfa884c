"""The process behind a Tune trial."""

from dataclasses import dataclass
from typing import Any, Self

import ray
from ray import tune

from orchestrator.chains.plan import Plan


@dataclass(frozen=True, repr=False)
class Order:
    """A trial's configuration. Tune keeps a copy and the text of each, so both are kept small."""

    actor: Any
    plan: Plan

    def __deepcopy__(self, memo: object) -> Self:
        return self


class ChainTrial(tune.Trainable):
    """Each step lets the chain run to its next milestone. Tune's scheduler judges that."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        """A token of the driver's node. Trials that held CPUs would starve their own workers."""
        return tune.PlacementGroupFactory([{f"node:{ray.util.get_node_ip_address()}": 0.001}])

    def setup(self, config: dict[str, Order]) -> None:
        self._order, self.config = config["order"], {}  # Or it would return with every result.

    def step(self) -> dict[str, Any]:
        milestone = ray.get(self._order.actor.advance.remote(self._order.plan, self.iteration))
        return {"milestone": milestone, "index": self.iteration}

    def reset_config(self, new_config: dict[str, Order]) -> bool:
        self.setup(new_config)
        return True
