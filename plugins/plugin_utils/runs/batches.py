"""With `serial`, a play runs once for each batch of hosts. Later batches join the run of the first."""

import hashlib
import json
from pathlib import Path

from ...module_utils.files import read_json, write_json


class Batches:
    """The runs that were opened with the same settings, kept in a folder that ends with the playbook."""

    def __init__(self, folder: Path, settings: object, batch: list[str]) -> None:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()
        self._path, self._batch = folder / f"fsrig-batches-{digest}.json", batch
        self._hosts: dict[str, list[str]] = read_json(self._path, {})  # by the run's name

    def run_to_join(self) -> str:
        """The first run that this batch has had no part in, since a play may use the role twice."""
        return next((name for name, hosts in self._hosts.items() if set(hosts).isdisjoint(self._batch)), "")

    def note(self, name: str) -> None:
        write_json(self._path, self._hosts | {name: [*self._hosts.get(name, []), *self._batch]})
