"""The `cyclesweep` console script, which offers each command as a subcommand."""

from orchestrator.ablate import ablate
from orchestrator.commands.options import new_app
from orchestrator.head import PASSES_OPTIONS_ON, head
from orchestrator.predict import predict
from orchestrator.prepare import prepare
from orchestrator.report.command import report
from orchestrator.score import score
from orchestrator.sweep import sweep

app = new_app()
app.command()(sweep)
app.command()(ablate)
app.command()(report)
app.command()(predict)
app.command()(prepare)
app.command()(score)
app.command(context_settings=PASSES_OPTIONS_ON)(head)
