"""The Python in which jobs run: Snakemake's own, or under `--sdm conda` a conda environment."""

import platform
import re
import shlex
import sys
from importlib.metadata import requires, version

import yaml

from walklab.io.replacing import replacing
from walklab.pipeline.layout import PACKAGE, REPEATABLE, WORKFLOW_ROOT, Results
from walklab.pipeline.planning.fingerprint import digest

TEMPLATE = WORKFLOW_ROOT / "workflow" / "envs" / "walklab.yaml"


def for_jobs(results: Results, uses_conda: bool) -> tuple[str, str]:
    """The file for a rule's `conda:`, and the shell words that start Python in a job.

    Cases are stored under the versions of the code and libraries that planned them. So the
    environment gets exactly those libraries, and reaches this very walklab through a link.
    """
    settings = " ".join(f"{name}={value}" for name, value in REPEATABLE.items())
    if not uses_conda:
        return str(TEMPLATE), f"{settings} {shlex.quote(sys.executable)}"
    text = yaml.safe_dump(pinned(), sort_keys=False)
    folder = (results.cache / f"env-{digest([text, str(PACKAGE)])}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if not (file := folder / TEMPLATE.name).exists():
        with replacing(folder / PACKAGE.name) as link:
            link.symlink_to(PACKAGE)
        with replacing(file) as temporary:
            temporary.write_text(text, encoding="utf-8")
    return str(file), f"{settings} PYTHONPATH={shlex.quote(str(folder))} python"


def pinned() -> dict[str, list[object]]:
    """The template, with Python and each library that walklab needs at the version in use."""
    environment = dict(yaml.safe_load(TEMPLATE.read_bytes()))
    needed = [line for line in requires("walklab") or () if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line, maxsplit=1)[0] for line in needed]
    python = ".".join(platform.python_version_tuple()[:2])
    libraries = {"pip": [f"{name}=={version(name)}" for name in names]}
    environment["dependencies"] += [f"python={python}", libraries]
    return environment
