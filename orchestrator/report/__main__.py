"""`python -m orchestrator.report RUN [RUN...]`"""

from orchestrator.commands import options
from orchestrator.report.command import report

options.run_alone(report)
