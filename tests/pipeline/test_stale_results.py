"""No result is served after anything that a user's code imported or read has changed."""

import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from walklab.errors import InputError
from walklab.pipeline.planning.planner import plan_command

TARGET = "experiment=metropolis measure=marginals k=1 T=100 target=custom target.path=model.py"
MEASURE = "graph=path3 measure=model.py"
GRAPH = "graph=custom graph.path=model.py measure=graph,spectrum"
LOG_F = "def log_f(x):\n    return B * x[0]\n"
FROM_PARQUET = "parquet.read_table('par' + '.parquet')['B'][0].as_py()"
MODELS = {
    "a folder with no __init__": f"from lib.models.par import B\n{LOG_F}",
    "sys.path": f"import sys\nsys.path.append('lib/models')\nfrom par import B\n{LOG_F}",
    "text": f"B = float(open('par' + '.txt').read())\n{LOG_F}",
    "parquet": f"from pyarrow import parquet\nB = {FROM_PARQUET}\n{LOG_F}",
    "numba's cache": f"import numba\nfrom beside import B\n@numba.njit(cache=True)\n{LOG_F}",
    "a module run by its path": (
        "import importlib.util as util\n"
        "spec = util.spec_from_file_location('par', 'lib/models/par' + '.py')\n"
        "spec.loader.exec_module(par := util.module_from_spec(spec))\n"
        f"B = par.B\n{LOG_F}"
    ),
    "a late import": "def log_f(x):\n    from beside import B\n    return B * x[0]\n",
}


def set_b(value):
    Path("lib/models").mkdir(parents=True, exist_ok=True)
    for module in ("lib/models/par.py", "beside.py"):
        Path(module).write_text(f"B = {value}\n")
    Path("par.txt").write_text(str(value))
    parquet.write_table(pa.table({"B": [value]}), "par.parquet")


def is_stored(words):
    plan = plan_command(words.split())
    return all(Path(f"results/store/cases/{key}.json").exists() for key in plan.cases)


@pytest.mark.parametrize("model", MODELS)
def test_a_log_f_follows_what_it_takes_from_elsewhere(study_of, model):
    Path("model.py").write_text(MODELS[model])
    set_b(0)
    assert study_of(*TARGET.split())["marginals"]["exact"][0] == pytest.approx(0.5)
    assert is_stored(TARGET)
    set_b(2)
    assert study_of(*TARGET.split())["marginals"]["exact"][0] == pytest.approx(0.880797, abs=1e-6)


def test_what_only_a_job_reads_counts_even_when_the_store_is_gone(study_of):
    Path("model.py").write_text(
        "def measure(chain):\n"
        "    print('called', file=open('calls.log', 'a'))\n"
        "    return {'B': float(open(f'{chain.n}.txt').read())}\n"
    )

    def study(value):
        Path("3.txt").write_text(str(value))
        found = study_of(*MEASURE.split())
        assert found["model"]["B"][0] == value
        return found.path.name

    first, second = study(0), study(2)
    assert first != second and (study(0), study(2)) == (first, second)
    assert Path("calls.log").read_text().count("called") == 2
    shutil.rmtree("results/store")
    assert plan_command(MEASURE.split()).study not in (first, second)


def test_a_folders_listing_and_a_file_that_appears_count(study_of):
    Path("data").mkdir()
    Path("model.py").write_text(
        "import glob, os\n"
        "measure = lambda chain: {'B': len(glob.glob('data/*')) + os.path.exists('more.txt')}"
    )
    for count, name in enumerate(["data/a", "more.txt", "unread.txt"]):
        assert study_of(*MEASURE.split())["model"]["B"][0] == count
        Path(name).touch()
    assert is_stored(MEASURE)


MISSING = "try:\n    import more\n    B = 1\nexcept ImportError:\n    B = 0"
QUESTIONS = {
    "exists": ("B = os.path.exists('more' + '.py')", True),
    "a folder": ("B = Path('fol' + 'der').resolve().is_dir()", True),
    "access": ("B = os.access('more' + '.py', os.R_OK)", True),
    "size": ("B = Path('lib/da' + 'ta').stat().st_size", True),
    "a size in a listing": ("B = sum(e.stat().st_size for e in os.scandir('lib'))", False),
    "a missing module": (MISSING, True),
    "a missing package": (MISSING.replace("more", "folder"), True),
    "a package's data": ("import pkgutil\nB = len(pkgutil.get_data('lib', 'data'))", True),
    "an ending like numba's": ("B = len(open('a' + '.nbt').read())", True),
    "a link in its own folder": (
        "with tempfile.TemporaryDirectory() as own:\n"
        "    os.symlink(Path('lib/da' + 'ta').absolute(), f'{own}/link')\n"
        "    B = len(open(f'{own}/link').read())",
        True,
    ),
    "a namesake of its own file": (
        "with tempfile.TemporaryDirectory() as own:\n"
        "    Path(own, 'a' + '.nbt').touch()\n"
        "B = len(open('a' + '.nbt').read())",
        True,
    ),
    "a library by name": (
        "B = __import__('pyarrow').OSFile('lib/data').size()",
        False,
    ),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_file_counts_however_it_is_asked_about(study_of, question):
    body, is_kept = QUESTIONS[question]
    Path("model.py").write_text(
        f"import os, tempfile\nfrom pathlib import Path\n{body}\n"
        "with tempfile.TemporaryDirectory() as scratch:\n"
        "    assert Path(scratch).resolve().is_dir()\n"
        "measure = lambda chain: {'B': int(B)}"
    )
    Path("lib").mkdir()
    for name in ("lib/data", "lib/__init__.py", "a.nbt"):
        Path(name).touch()
    assert study_of(*MEASURE.split())["model"]["B"][0] == 0
    Path("unread.txt").touch()
    assert is_stored(MEASURE) == is_kept
    Path("folder").mkdir()
    for name in ("lib/data", "more.py", "a.nbt"):
        Path(name).write_text("1")
    assert study_of(*MEASURE.split())["model"]["B"][0] == 1


def test_walklabs_own_readers_are_watched_in_every_case_of_a_job(study_of):
    Path("beside.py").write_text(
        "import walklab as wl\nGRAPH = wl.read_graph('edges' + '.csv', directed=False)"
    )
    Path("model.py").write_text(
        "def measure(chain):\n import beside\n return {'B': beside.GRAPH.n}"
    )
    words = MEASURE.replace("path3", "path3,star")
    for nodes, text in ((2, "a,b\n"), (3, "a,b\nb,c\n")):
        Path("edges.csv").write_text(text)
        assert list(study_of(*words.split())["model"]["B"]) == [nodes, nodes]
        assert is_stored(words)


def test_what_a_library_asks_about_the_machine_does_not_count(study_of):
    Path("model.py").write_text(
        "import threadpoolctl\nREADS = []\n"
        "measure = lambda chain: {'B': len(threadpoolctl.threadpool_info())}"
    )
    reads = study_of(*MEASURE.split()).provenance["reads"]
    assert [Path(path).name for path, _ in reads] == ["model.py"]


def test_a_graph_and_all_that_builds_on_it_follow_a_parquet_file(study_of):
    Path("model.py").write_text(
        f"from pyarrow import parquet\ngraph = lambda: [[{FROM_PARQUET}, 1], [1, 0]]"
    )
    for value, second_eigenvalue in ((0, -1), (3, -0.25)):
        set_b(value)
        assert study_of(*GRAPH.split())["spectra"]["lambda2"][0] == pytest.approx(second_eigenvalue)
    assert is_stored(GRAPH)


def test_a_measurement_that_reads_unseen_runs_again_unless_it_lists_its_files(study_of):
    source = f"from pyarrow import parquet\nmeasure = lambda chain: {{'B': {FROM_PARQUET}}}\n"
    for declared in ("", "READS = ['par' + '.parquet']"):
        Path("model.py").write_text(source + declared)
        for value in (0, 2):
            set_b(value)
            assert study_of(*MEASURE.split())["model"]["B"][0] == value
        assert is_stored(MEASURE) == bool(declared)
        assert bool(plan_command(MEASURE.split()).notes) != bool(declared)
    Path("par.parquet").unlink()
    with pytest.raises(InputError, match="no such file"):
        plan_command(MEASURE.split())


def test_twin_files_in_two_folders_keep_their_own_neighbours(study_of):
    for value, folder in enumerate("ab"):
        Path(folder).mkdir()
        Path(folder, "model.py").write_text(MODELS["a late import"])
        Path(folder, "beside.py").write_text(f"B = {2 * value}")
    study = study_of(*TARGET.replace("model.py", "a/model.py,b/model.py").split())
    assert list(study["marginals"]["exact"]) == pytest.approx([0.5, 0.880797], abs=1e-6)
    assert list(study["marginals"]["target.path"]) == ["a/model.py", "b/model.py"]
