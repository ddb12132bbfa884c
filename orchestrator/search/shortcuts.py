"""How a trial does less: the rungs at which it may be pruned, and values that share its model."""

import math
from dataclasses import replace
from itertools import product

from orchestrator.chains.plan import Plan
from orchestrator.commands.request import Experiment
from orchestrator.record.records import DEFAULT_TRIAL
from trainables.rounds import Alternatives


def rungs_of(epochs: int) -> tuple[int, ...]:
    """After about a quarter and half of the epochs. At each, the better half of the trials goes on.

    A first look only finds the hopeless ones, so it is rounded down, and the second is rounded up.
    """
    rungs = max(1, epochs // 4), 2 * math.ceil(epochs / 4)
    return tuple(rung for rung in rungs if rung < epochs)


def with_alternatives(plan: Plan, experiment: Experiment) -> Plan:
    """Settings that only decide keep their defaults up to the last rung, and then try a grid.

    So no trial is pruned for a value that suits early epochs alone.
    """
    if not (names := sorted(experiment.only_deciding)) or plan.trial == DEFAULT_TRIAL:
        return plan
    grid = product(*(experiment.ranges[name].grid() for name in names))
    changes = tuple(dict(zip(names, values, strict=True)) for values in grid)
    last_rung = max(rungs_of(experiment.defaults.base_epochs), default=0)
    alternatives = Alternatives(changes, min(last_rung, plan.setup.settings.base_epochs - 1))
    defaults = experiment.defaults.model_dump(include={*names})
    return replace(plan.decided(defaults), alternatives=alternatives)
