"""Where things are: the workflow that ships with walklab, and the results folder."""

from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
_BUNDLE = PACKAGE / "bundle"
WORKFLOW_ROOT = _BUNDLE if _BUNDLE.is_dir() else PACKAGE.parents[1]
BUILT_IN_CONFIG = WORKFLOW_ROOT / "config"


@dataclass(frozen=True)
class Results:
    """The `results/` folder inside `home`."""

    home: Path

    @property
    def root(self) -> Path:
        return self.home / "results"

    @property
    def latest(self) -> Path:
        return self.root / "latest"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def cases(self) -> Path:
        return self.store / "cases"

    @property
    def runs(self) -> Path:
        return self.store / "runs"

    @property
    def cache(self) -> Path:
        """For the libraries' caches, when the home folder is read-only."""
        return self.store / "cache"

    @property
    def logs(self) -> Path:
        return self.store / "logs"
