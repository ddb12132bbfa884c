"""Logging and registering a saved model. Its checksum is how it is found again."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus

from trainables.inference.card import CARD_FILE, Card

_CHECKSUM = "cyclesweep.checksum"


@dataclass(frozen=True)
class Registry:
    """Each step looks first, so a delivery that was cut off goes on from where it was."""

    client: MlflowClient
    experiment_id: str
    run_id: str
    on_progress: Callable[[], None]

    def register(self, name: str, folder: Path, card: Card, tags: dict[str, str]) -> str:
        """Returns the version's URI. A version appears only once all its files have."""
        tags = {**tags, _CHECKSUM: card.checksum}
        query = f"name = '{name}' and tags.`{_CHECKSUM}` = '{card.checksum}'"
        if not (versions := list(self.client.search_model_versions(query))):
            logged = self._log(folder, card, tags)
            try:
                self.client.create_registered_model(name)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            # A SQL store would look a `models:/` source up in the process's default store.
            source, model_id = logged.artifact_location, logged.model_id
            versions.append(
                self.client.create_model_version(name, source, self.run_id, tags, model_id=model_id)
            )
        return f"models:/{name}/{min(int(version.version) for version in versions)}"

    def _log(self, folder: Path, card: Card, tags: dict[str, str]) -> LoggedModel:
        client = self.client
        query = f"source_run_id = '{self.run_id}' and tags.`{_CHECKSUM}` = '{card.checksum}'"
        logged = next(iter(client.search_logged_models([self.experiment_id], query)), None)
        if not logged:
            logged = client.create_logged_model(self.experiment_id, folder.name, self.run_id, tags)
        outputs = client.get_run(self.run_id).outputs
        if not outputs or all(own.model_id != logged.model_id for own in outputs.model_outputs):
            client.log_outputs(self.run_id, [LoggedModelOutput(logged.model_id, step=0)])
        if logged.status != LoggedModelStatus.READY:
            # In parts, as a long silence would look like a server that has stopped answering.
            for part in sorted({CARD_FILE, *(name.partition("/")[0] for name in card.files)}):
                if (folder / part).is_dir():
                    client.log_model_artifacts(logged.model_id, str(folder / part), part)
                else:
                    client.log_model_artifact(logged.model_id, str(folder / part))
                self.on_progress()
            client.finalize_logged_model(logged.model_id, "READY")
        return logged
