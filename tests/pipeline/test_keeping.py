"""What walklab keeps: users' files, and the figures whose data is unchanged."""

from pathlib import Path

import pytest
from matplotlib.figure import Figure
from references.commands import TINY, walklab

import walklab as wl
from walklab.pipeline.running.study import load_study, run
from walklab.report import style

THEIRS = [
    "runs/exp1/data.txt",
    "runs/run123456/plan.json",
    "runs/exp1.lock",
    "logs/train-2024010112.log",
    "cache/model.bin",
    "cases/patient-1.json",
    "cases/a-b-c-d.json",
    "notes.txt",
]


def test_a_linked_store_loses_only_what_walklab_put_there(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    for name in THEIRS:
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text(name)
    (scratch / "runs/empty").mkdir()
    before = set(scratch.rglob("*"))
    (tmp_path / "results").mkdir()
    (tmp_path / "results/store").symlink_to(scratch)
    monkeypatch.chdir(tmp_path)
    study = run(" ".join(TINY))
    assert list(study["claims"]["verdict"]) == ["holds"]
    assert before < set(scratch.rglob("*"))
    walklab("prune", cwd=tmp_path)
    assert set(scratch.rglob("*")) == before
    assert [(scratch / name).read_text() for name in THEIRS] == THEIRS


def test_run_refuses_bad_input_with_an_exception(tmp_path):
    with pytest.raises(wl.InputError, match="alpha"):
        run("alpha=2", dir=tmp_path)
    with pytest.raises(wl.InputError, match="closing quotation"):
        run("graph.path='a", dir=tmp_path)
    assert not list(tmp_path.iterdir())


def test_only_figures_whose_data_changed_are_drawn_again(study_of, monkeypatch):
    def figures(study):
        return {path.name: path.read_bytes() for path in study.path.glob("figures/*")}

    drawn, save = [], style.save
    monkeypatch.setattr(style, "save", lambda f, path: (drawn.append(path.stem), save(f, path)))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    settings = "experiment=convergence", "claims=walk-counts,positive-gap", "graph=bowtie"
    first = figures(study_of(*settings, "alpha=0.1", report=True))
    assert {"walk-counts", "positive-gap"} <= set(drawn)
    drawn.clear()
    second = figures(study_of(*settings, "alpha=0.1,0.2", report=True))
    assert drawn == ["positive-gap"]
    assert [name for name in first if first[name] != second[name]] in (
        ["positive-gap.svg", "positive-gap.pdf"],
        ["positive-gap.pdf", "positive-gap.svg"],
    )
    for path in Path("results/store/walklab-cache").rglob("*.svg"):
        path.write_text("damaged")
    assert (
        figures(study_of(*settings, "alpha=0.2,0.1", report=True))["walk-counts.svg"]
        == first["walk-counts.svg"]
    )


def test_a_figure_is_kept_when_another_claim_gains_a_statistical_test(study_of, monkeypatch):
    def note(figure, path):
        drawn.append(path.stem)
        for ending in (".svg", ".pdf"):
            path.with_suffix(ending).touch()

    drawn = []
    monkeypatch.setattr(style, "save", note)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    settings = "experiment=convergence", "graph=bowtie"
    first = study_of(*settings, "claims=walk-evolution", report=True)
    second = study_of(*settings, "claims=walk-evolution,pagerank", report=True)
    assert first["claims"]["bound"][0] > second["claims"]["bound"][0]
    assert drawn.count("pagerank") == drawn.count("walk-evolution") == 1


def test_a_study_gives_its_figures_and_shows_itself(study_of):
    edges = "graph=edges", "graph.edges=[['<b>',c],[c,d],[d,'<b>']]"
    study = study_of(*TINY[:2], *edges, report=True)
    assert set(study.figures) == {path.stem for path in study.path.glob("figures/*.svg")} != set()
    figure = study.figures["walk-counts"]
    assert isinstance(figure, Figure) and figure is not study.figures["walk-counts"]
    with style.styled():
        assert style.svg_bytes(figure) == (study.path / "figures/walk-counts.svg").read_bytes()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert "walk-counts" in study._repr_html_() and "&lt;b&gt;" in study._repr_html_()
    with pytest.raises(KeyError, match="It has: walk-counts"):
        study.figures["walk_counts"]


def test_a_study_of_the_first_release_shows_itself():
    study = load_study(Path(__file__).parent / "stored-study-1")
    assert "top_pages" in study._repr_html_()
    assert all(isinstance(figure, Figure) for figure in study.figures.values())


def test_every_claim_of_the_first_release_is_still_drawn():
    study = load_study(Path(__file__).parent / "stored-study-1-claims")
    drawn = {Path(name).stem for name in study.provenance["files"] if name.endswith(".svg")}
    assert set(study.figures) == drawn and len(drawn) == 10
    assert all(isinstance(figure, Figure) for figure in study.figures.values())
