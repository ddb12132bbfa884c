"""The fast path: its levers, and which of them a device and a module allow."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import nn

MIN_CPU_BFLOAT16_WIDTH = 512  # Below it, converting costs a CPU what the products save.


@dataclass(frozen=True)
class Levers:
    """With none of them, this is the plain path."""

    resident: bool = False
    """The features stay on the device, and batches are gathered there."""
    tallies: bool = False
    """Validation reduces its logits on the device."""
    bfloat16: bool = False
    """Training runs under autocast. Weights, validation and predictions stay float32."""
    graph: bool = False
    """The whole step is captured once as a CUDA graph, and then replayed."""
    min_bfloat16_width: int = 0
    """A module needs a linear layer with this many inputs and outputs to gain from bfloat16."""

    @classmethod
    def of(cls, device: torch.device) -> Self:
        if device.type != "cuda":
            has = torch.cpu.get_capabilities()
            bfloat16 = bool(has.get("avx512_bf16") or has.get("amx_bf16"))
            return cls(bfloat16=bfloat16, min_bfloat16_width=MIN_CPU_BFLOAT16_WIDTH)
        bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return cls(resident=True, tallies=True, bfloat16=bfloat16, graph=True)

    def allowed_by(self, module: nn.Module) -> Self:
        """A class speaks for itself alone, as a subclass may add code that would break."""
        allowed = vars(type(module)).get("allows", ())
        layers = (part for part in module.modules() if isinstance(part, nn.Linear))
        width = max((min(layer.in_features, layer.out_features) for layer in layers), default=0)
        is_wide = width >= self.min_bfloat16_width
        return replace(
            self,
            bfloat16=self.bfloat16 and is_wide and "bfloat16" in allowed,
            graph=self.graph and "graph" in allowed,
        )
