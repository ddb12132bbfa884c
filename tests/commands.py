"""The sweep and ablate commands with real training, but with no Ray and no MLflow."""

import csv
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

from orchestrator.commands import campaign, driver
from orchestrator.commands.request import Request
from orchestrator.record.run import Run
from tests.support import SMALL
from tests.without_ray import orchestrate


class Commands:
    """Runs commands on one data folder. Each returns the rounds that it trained."""

    def __init__(self, sweep, data, monkeypatch, report=False, **settings):
        home, fixed = data.parent / "home", {**SMALL, "cycles": 1, **settings}
        fixed["annotations"] = "action"
        self.request = Request(sweep, data, home=home, trials=1, seeds=2, fixed=fixed)
        self.run = Run(home / "sweeps" / self.request.run_name)
        monkeypatch.setattr(driver, "configure_process", Mock())
        monkeypatch.setattr(driver, "Mirror", Mock())
        if not report:
            monkeypatch.setattr(driver, "deliver_report", Mock())
        monkeypatch.setattr(campaign, "start_pool", lambda *_: nullcontext(Mock(num_up=1)))
        monkeypatch.setattr(campaign, "search", self._search)
        monkeypatch.setattr(campaign, "_carry_out", self._carry_out)
        monkeypatch.setattr("orchestrator.ablation.output.as_png", lambda sheet: b"")

    def sweep(self, **options):
        self._trained = []
        driver.run_sweep(replace(self.request, **options))
        return self._trained

    def ablate(self, *tables, **options):
        self._trained = []
        driver.run_ablations(replace(self.request, **options), tables)
        return self._trained

    def figures(self, table):
        """The scores' lines of the CSV file, by row and column."""
        lines = csv.DictReader((self.run.ablations / f"{table}.csv").read_text().splitlines())
        return {(x["row"], x["column"]): x for x in lines if x["block"].startswith("Percent")}

    def _search(self, studies, *_):
        for study in studies:
            while study.num_left:
                study.tell(*self._carry_out([study.propose()]))

    def _carry_out(self, plans, *_):
        records, trained = orchestrate(self.run, *plans)
        self._trained += trained
        return records
