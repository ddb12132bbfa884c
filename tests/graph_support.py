"""A stand-in for CUDA graphs on a CPU, which keeps their rules.

Capture changes nothing, and refuses what needs the host. A replay runs no Python of the step: it
repeats the recorded operators on the very same tensors, with the numbers that they had then.
"""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

NEEDS_THE_HOST = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class HostNeededError(Exception):
    pass


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def needs_the_host(operator, arguments):
    """Indexing has a size that depends on values only where the index is a mask."""
    if operator is torch.ops.aten.index.Tensor:
        return any(index.dtype == torch.bool for index in tensors_in(arguments[1]))
    return bool(NEEDS_THE_HOST & set(operator.tags))


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.originals, self.num_replays = [], [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        options = options or {}
        if needs_the_host(operator, arguments) or operator is torch.ops.aten.lift_fresh.default:
            raise HostNeededError(operator)
        for declared, given in zip(operator._schema.arguments, arguments, strict=False):
            if declared.is_write:
                self.originals += [(t.detach(), t.detach().clone()) for t in tensors_in(given)]
        result = operator(*arguments, **options)
        if operator.namespace == "aten" and not operator.is_view:
            self.calls.append((operator, arguments, options, tensors_in(result)))
        return result

    @torch.no_grad()
    def replay(self):
        self.num_replays += 1
        for operator, arguments, options, places in self.calls:
            results = tensors_in(operator(*arguments, **options))
            for place, result in zip(places, results, strict=True):
                place.data.copy_(result)


@contextmanager
def capture(graph, **options):
    with torch.random.fork_rng(), graph:
        yield
    for tensor, original in reversed(graph.originals):
        tensor.data.copy_(original)
