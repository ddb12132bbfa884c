"""What the sweeps of A-ACT share."""

from orchestrator.space import LogUniform, WholeNumbers

LOSS_WEIGHTS_AND_CYCLES = {
    "lambda_s": LogUniform(0.1, 10),
    "lambda_p": LogUniform(0.1, 10),
    "lambda_c": LogUniform(0.1, 10),
    "cycles": WholeNumbers(0, 4),
}

# The paper states an architecture and no recipe, so the loss weights and the schedule stay ours.
PAPER = {"model": "a-act", "translator": "transformer", "width": None, "cycles": 0}
