"""The default study from the command line, and its report in a real browser."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright
from references.commands import walklab

import walklab as wl
from walklab.pipeline.registry import CLAIMS

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
NAMES = ["<script>", "$x_1", "=1+1", "$a$", "</td>&amp;", "\\input{x}%", "_u", "節"]


@contextmanager
def opened(path):
    """The page, which must make no request and log no error."""
    chromium = shutil.which("chromium")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.goto(path.as_uri())
        yield page
        assert events == [path.as_uri()]


def shown_figures(page):
    return page.evaluate(
        "[...document.querySelectorAll('figure img')].filter(i => i.naturalWidth).length"
    )


def test_the_default_study_shows_each_claim_holding_and_breaking(tmp_path):
    printed = walklab("run", cwd=tmp_path)
    study = wl.load_study(tmp_path / "results/latest")
    assert printed.splitlines()[-1] == f"Report: results/{study.path.name}/report.html"
    assert dict(study["scoreboard"][["claim", "verdict"]].to_numpy()) == dict.fromkeys(
        CLAIMS, "holds"
    )
    assert set(study["claims"]["verdict"]) == {"holds", "not-applicable"}
    verdicts = study["claims"].set_index(["claim", "case"])["verdict"]
    assert verdicts["time-average", "path3"] == "holds"
    for counterexample in [
        ("geometric-convergence", "path3"),
        ("time-average", "two triangles, component=all"),
        ("geometric-convergence", "path into a 2-cycle, alpha=0.15"),
        ("detailed-balance", "cycle n=5 directed"),
        ("spectrum-range", "triangle beside an edge, as_written=true"),
    ]:
        assert verdicts[counterexample] == "not-applicable"

    figures = sorted(study.path.glob("figures/*.svg"))
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in figures)
    with opened(study.path / "report.html") as page:
        assert shown_figures(page) == len(figures)
        for claim in CLAIMS:
            assert page.locator(f"#{claim} figure img").count() >= 1
            assert page.locator(f"#{claim} .formula").evaluate("image => image.naturalWidth") > 100
        assert "\\" not in page.inner_text("main").split("Reproducing")[0]
        assert "walklab run" in page.inner_text("#reproduce")
        for claim, error in study["comparisons"].groupby("claim")["error_bound"].max().items():
            said = f"off by more than {error:.2g}" in page.inner_text(f"#{claim}")
            assert said == (error > 0)

        page.fill("#filter", "not-applicable triangles")
        assert page.locator("#cases tbody tr:visible").count() == 2
        page.fill("#filter", "logarithmic holds")
        for _ in range(2):
            page.get_by_role("button", name="Measured").click()
        slowest = study["claims"].query("claim == 'logarithmic-mixing' and verdict == 'holds'")
        top_row = page.locator("#cases tbody tr:visible").first.inner_text()
        assert slowest["case"][slowest["measured"].idxmax()] in top_row


def test_users_text_stays_text(study_of, tmp_path):
    ring = zip(NAMES, [*NAMES[1:], NAMES[0]], strict=True)
    name = "=<b>$x_1$ #&.tsv"
    edges = [*ring, (NAMES[3], NAMES[0]), (NAMES[1], NAMES[0])]
    (tmp_path / name).write_text("".join(f"{a}\t{b}\n" for a, b in edges), encoding="utf-8")
    settings = "graph=file", f"graph.path={name}", "graph.directed=true", "alpha=0.1,0.2", "T=50"
    study = study_of(
        "experiment=pagerank",
        *settings,
        "claims=all",
        "k=2",
        "measure=drawing,ranking",
        report=True,
    )

    assert list(study["nodes"]["node"]) == NAMES and study["graphs"]["case"][0].startswith(name)
    assert ",'=1+1," in (study.path / "tables/nodes.csv").read_text(encoding="utf-8")
    drawn = set(ElementTree.parse(study.path / "figures/graphs.svg").getroot().itertext())
    assert {text.strip() for text in drawn} >= set(NAMES)
    with opened(study.path / "report.html") as page:
        assert shown_figures(page) == len(list(study.path.glob("figures/*.svg")))
        assert page.locator("script").count() == 1 and page.locator("b").count() == 0
        assert all(text in page.inner_text("#ranking") for text in (name, *NAMES[:3]))

    latex = (study.path / "tables/claims.tex").read_text(encoding="utf-8")
    assert r"=\textless{}b\textgreater{}\$x\_1\$ \#\&.tsv" in latex
    if shutil.which("pdflatex"):
        inputs = "".join(rf"\input{{{path.name}}}" for path in study.path.glob("tables/*.tex"))
        preamble = r"\documentclass{article}\usepackage{longtable}"
        document = rf"{preamble}\begin{{document}}{inputs}\end{{document}}"
        subprocess.run(
            ["pdflatex", "-halt-on-error", document], cwd=study.path / "tables", check=True
        )


def test_a_sweep_gets_bands_and_a_heat_map(study_of):
    settings = "graph=random_regular", "graph.n=10,20,40", "lazy=0.2,0.5", "seed=0,1,2"
    study = study_of("experiment=mixing", *settings, report=True)
    figure = (study.path / "figures/sweep-mixing_times.svg").read_text(encoding="utf-8")
    assert "range over seeds" in figure and "<image" in figure and "lazy=0.5" in figure
