"""The process behind a Tune trial."""

from typing import Any

import ray
from ray import tune


class ChainTrial(tune.Trainable):
    """Each step lets the chain run to its next milestone. Tune's scheduler judges that."""

    def step(self) -> dict[str, Any]:
        actor, plan = self.config["actor"], self.config["plan"]
        return {"milestone": ray.get(actor.advance.remote(plan, self.iteration))}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True
