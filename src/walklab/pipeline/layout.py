"""Where things are: the workflow that ships with walklab, its jobs' settings, and the results."""

from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
_BUNDLE = PACKAGE / "bundle"
WORKFLOW_ROOT = _BUNDLE if _BUNDLE.is_dir() else PACKAGE.parents[1]
BUILT_IN_CONFIG = WORKFLOW_ROOT / "config"
#: The file that a Snakefile includes to get `study(...)` and walklab's rules.
RULES = str(WORKFLOW_ROOT / "workflow" / "walklab.smk")
#: What every job has in its environment.
#: The number of BLAS threads changes the last bits of results; numba's does not. Python's seed for
#: hashing decides the order of a set of names, and so of the nodes in a user's graph.
REPEATABLE = {"PYTHONHASHSEED": "0"} | dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@dataclass(frozen=True)
class Results:
    """The `results/` folder inside `home`.

    The store may be a link to a folder that holds other things. So the two folders that are
    deleted whole bear walklab's name, and in the others it deletes only files that it recognises.
    """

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
        return self.store / "walklab-runs"

    @property
    def cache(self) -> Path:
        """Figures already drawn, and the libraries' caches when the home folder is read-only."""
        return self.store / "walklab-cache"

    @property
    def logs(self) -> Path:
        return self.store / "logs"

    def log(self, study: str) -> Path:
        return self.logs / f"{study}.log"
