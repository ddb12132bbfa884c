"""The process behind a Tune trial."""

from typing import Any

import ray
from ray import tune


class ChainTrial(tune.Trainable):
    """Each step lets the chain run to its next milestone. Tune's scheduler judges that."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        """A token of the driver's node. Trials that held CPUs would starve their own workers."""
        return tune.PlacementGroupFactory([{f"node:{ray.util.get_node_ip_address()}": 0.001}])

    def step(self) -> dict[str, Any]:
        actor, plan = self.config["actor"], self.config["plan"]
        milestone = ray.get(actor.advance.remote(plan, self.iteration))
        return {"milestone": milestone, "index": self.iteration}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True
