"""The manual is true: its examples run, its links lead somewhere, and its references are whole."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from references.commands import ROOT

import walklab as wl
from walklab.cli.main import COMMANDS
from walklab.pipeline.config.fields import Settings
from walklab.pipeline.config.groups import GROUPS
from walklab.pipeline.registry import STAGES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Blocks marked `bash` install something or need a cluster, and other tests cover them.
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text(p))], ids=lambda p: p.stem)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    script = ["import subprocess"]
    for language, code in BLOCK.findall(text(page)):
        shell = f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        script.append(code if language == "python" else shell)
    (tmp_path / "page_examples.py").write_text("\n".join(script), encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "page_examples.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_to_headings_and_the_readme_to_every_page():
    for page in PAGES:
        for name, heading in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text(page)):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name} links to {name}"
            assert not heading or heading in anchors(target), f"{page.name}: {name}#{heading}"
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"docs/{p.name}" not in text("README.md")
    ] == []


def test_the_references_name_everything():
    assert [name for name in wl.__all__ if f"`{name}" not in text("docs/functions.md")] == []
    assert all(getattr(wl, name).__doc__ for name in wl.__all__)
    assert [name for name in COMMANDS if f"`walklab {name}" not in text("docs/commands.md")] == []
    settings = text("docs/config.md") + text("docs/targets.md") + text("docs/claims.md")
    names = [
        *Settings.model_fields,
        *STAGES,
        *(name for group in GROUPS.values() for name in group),
    ]
    assert [name for name in names if not re.search(rf"`(\w+=)?{name}\b", settings)] == []
