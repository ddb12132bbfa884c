"""What the sweeps of A-ACT share."""

from orchestrator.space import integers, log_uniform

LOSS_WEIGHTS_AND_CYCLES = {
    "lambda_s": log_uniform(0.1, 10),
    "lambda_p": log_uniform(0.1, 10),
    "lambda_c": log_uniform(0.1, 10),
    "cycles": integers(0, 4),
}

# The paper states an architecture and no recipe, so the loss weights and the schedule stay ours.
PAPER = {"model": "a-act", "width": None, "cycles": 0}
