"""`python -m orchestrator.report RUN [RUN...]`"""

from orchestrator.commands import options
from orchestrator.report.command import report

app = options.new_app()
app.command()(report)
app()
