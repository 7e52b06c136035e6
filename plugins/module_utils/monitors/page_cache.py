"""How much of the files in the tool's folder is in the page cache when the tool ends."""

from __future__ import annotations

from pathlib import Path

from ..linux import mapping, trees
from ..tools.base import Metric, Skipped
from .base import Monitor


class PageCache(Monitor):
    name = "page-cache"
    metrics = {"cached_share": Metric("%", mechanism=True)}

    _cached = _pages = 0

    def start(self) -> None:
        """Nothing to start: the cache is examined after the tool ends."""

    def stop(self) -> None:
        folders = {process.record()["cwd"] for process in self.context.processes if process.timed}
        paths = [path for folder in folders for path, _ in trees.regular_files(Path(folder))]
        found = [mapping.cached_pages(path) for path in paths]
        self._cached, self._pages = sum(cached for cached, _ in found), sum(pages for _, pages in found)

    def result(self) -> tuple[dict[str, float], dict[str, object]]:
        if not self._pages:
            raise Skipped("The tool left no data in the folder that it ran in.")
        details: dict[str, object] = {"pages": self._pages, "cached_pages": self._cached}
        return {"cached_share": 100 * self._cached / self._pages}, details
