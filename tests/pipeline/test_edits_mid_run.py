"""A file that is edited while a study runs never leaves a result under the wrong key."""

import builtins
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from walklab.errors import InputError, OutOfReach
from walklab.io import chains, numeric
from walklab.pipeline.layout import Results
from walklab.pipeline.planning import fingerprint
from walklab.pipeline.planning.planner import plan_command
from walklab.pipeline.running import gather, preparing
from walklab.pipeline.running.executor import Executor
from walklab.pipeline.stages.inputs import forget_inputs

SAMPLED = "experiment=metropolis measure=marginals T=100"
TARGET = f"{SAMPLED} k=1 target=custom target.path=model.py"
COUPLED = f"{SAMPLED} target=qubo target.path=couplings.txt target.beta=1"
MEASURE = "graph=path3 measure=model.py"
GRAPH = "graph=custom graph.path=model.py measure=graph"
FILE = "graph=file graph.path=edges.csv graph.directed=false measure=graph"
PARQUET = "from pyarrow import parquet\nB = lambda: parquet.read_table('b' + '.pq')[0][0].as_py()\n"
TEXT = "B = lambda: int(open('b' + '.txt').read())\n"
MODULE = "from beside import B\n"
LATE = "def B():\n    import beside\n    return beside.B()\n"
PATH = "from walklab.graphs.families import path\ngraph = lambda: path(4 + B())\n"
LOG_F = "log_f = lambda x: B() * x[0]\n"
B = "measure = lambda chain: {'B': B()}\n"
#: The settings, the user's file, and a cell with its value when b is 0.
STUDIES = {
    "a graph from Parquet": (GRAPH, PARQUET + PATH, "graphs", "nodes", 4),
    "a log f from Parquet": (TARGET, PARQUET + LOG_F, "marginals", "exact", 0.5),
    "a declared file": (MEASURE, f"{PARQUET}{B}READS = ['b.pq']", "model", "B", 0),
    "a module": (MEASURE, MODULE + B, "model", "B", 0),
    "graph.path": (FILE, "", "graphs", "nodes", 3),
    "couplings": (COUPLED, "", "marginals", "exact", 0.5),
}


def set_b(b):
    parquet.write_table(pa.table({"b": [b]}), "b.pq")
    Path("b.txt").write_text(str(b))
    Path("beside.py").write_text(f"B = lambda: {b}")
    Path("edges.csv").write_text("a,b\nb,c\n" + "c,d\n" * b)
    Path("couplings.txt").write_text(f"0 0 {b}\n1 1 1\n2 2 3\n")


def planned(words):
    plan = plan_command(words.split())
    choice = preparing.choose_run(plan, Results(Path.cwd()), cores=1)
    preparing.make_ready(plan, choice)
    return choice.run


@pytest.fixture
def model(study_of):
    set_b(0)
    return Path("model.py")


@pytest.mark.parametrize("name", STUDIES)
def test_an_edit_after_planning_is_not_served_once_it_is_undone(study_of, model, name):
    words, source, table, column, value = STUDIES[name]
    model.write_text(source)
    run = planned(words)
    set_b(2)
    with pytest.raises(InputError, match="changed while the study ran"):
        gather.gather_tables(run)
    set_b(0)
    assert study_of(*words.split())[table][column][0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("words", "module", "reader"),
    [(FILE, chains, "read_input"), (COUPLED, numeric, "read_couplings")],
)
@pytest.mark.parametrize("declines", [False, True])
def test_an_edit_that_is_undone_within_one_case_is_seen(
    model, monkeypatch, words, module, reader, declines
):
    read = getattr(module, reader)

    def read_an_edit(*arguments, **options):
        set_b(2)
        found = read(*arguments, **options)
        set_b(0)
        if declines:
            raise OutOfReach("It is too large now.")
        return found

    monkeypatch.setattr(module, reader, read_an_edit)
    run = planned(words)
    with pytest.raises(InputError, match="changed while the study ran"):
        gather.gather_tables(run)
    assert not run.store.keys()


def test_a_list_of_vertices_that_appears_beside_the_edges_is_an_edit(model):
    Path("edges.e").write_text("1 2\n")
    run = planned("graph=file graph.path=edges.e graph.directed=false measure=graph")
    Path("edges.v").write_text("1\n2\n3\n")
    with pytest.raises(InputError, match=r"edges\.v changed"):
        gather.gather_tables(run)


@pytest.mark.parametrize("reading", [TEXT, LATE])
def test_rows_from_two_versions_of_a_file_never_share_a_table(study_of, model, reading):
    model.write_text(reading + B)
    words = MEASURE.replace("path3", "path3,star")
    run = planned(words)
    first = next(key for key, case in run.plan.cases.items() if case.stage == "model")
    Executor(run, run.plan.cases).attempt(first)
    set_b(2)
    with pytest.raises(InputError, match="changed while the study ran"):
        gather.gather_tables(run)
    for b in (2, 0):
        set_b(b)
        assert list(study_of(*words.split())["model"]["B"]) == [b, b]


def test_a_file_that_changes_between_two_reads_of_one_case(study_of, model, monkeypatch):
    model.write_text(f"{TEXT}measure = lambda chain: {{'B': [B(), edit(2), B(), edit(0)]}}")
    with Path("b.txt").open("r+b", buffering=0) as editor:
        edit = lambda b: os.pwrite(editor.fileno(), b"%d" % b, 0)  # noqa: E731
        monkeypatch.setattr(builtins, "edit", edit, raising=False)
        with pytest.raises(InputError, match=r"b\.txt changed"):
            study_of(*MEASURE.split())


def test_code_may_read_what_another_program_wrote_for_it(study_of, model):
    model.write_text(
        "import os, tempfile\nREADS = []\n"
        "def measure(chain):\n"
        "    with tempfile.TemporaryDirectory() as folder:\n"
        "        os.system(f'echo 7 > {folder}/out')\n"
        "        return {'B': int(open(f'{folder}/out').read())}"
    )
    study = study_of(*MEASURE.split())
    assert (study["model"]["B"][0], study.provenance["notes"]) == (7, [])
    assert plan_command(MEASURE.split()).study == study.path.name
    model.write_text(
        f"import os\nREADS = []\n{TEXT}"
        "measure = lambda chain: {'B': [os.system(f'echo {chain.n} > b.txt'), B()]}"
    )
    study = study_of(*MEASURE.replace("path3", "path3,bowtie").split())
    assert list(study["model"]["B"]) == [0, 3, 0, 5]
    assert "b.txt changed" in study.provenance["notes"][0]


def test_code_may_keep_a_file_of_its_own_between_cases(study_of, model):
    model.write_text(
        "import os\ndef measure(chain):\n"
        "    b = int(open('b.txt').read())\n"
        "    print(b + 1, file=open('b.new', 'w'), flush=True)\n"
        "    os.replace('b.new', 'b.txt')\n"
        "    return {'B': b}"
    )
    assert list(study_of(*MEASURE.replace("path3", "path3,star").split())["model"]["B"]) == [0, 1]


def test_a_run_that_waited_is_not_given_what_another_made_of_the_old_file(study_of, model):
    model.write_text(TEXT + B)
    waiting = plan_command(MEASURE.split())
    assert study_of(*MEASURE.split()).path.name == waiting.study
    assert preparing.choose_run(waiting, Results(Path.cwd()), cores=1).finished
    set_b(2)
    assert not preparing.choose_run(waiting, Results(Path.cwd()), cores=1).finished
    model.write_text(PARQUET + B)
    assert plan_command(MEASURE.split()).study != plan_command(MEASURE.split()).study


def test_tables_that_await_their_report_are_dropped_after_an_edit(model):
    model.write_text(TEXT + B)
    gather.gather_tables(run := planned(MEASURE))
    shutil.rmtree("results/store/cases")
    assert planned(MEASURE).name == run.name
    set_b(2)
    assert planned(MEASURE).name != run.name


def test_nothing_is_stored_once_walklab_or_a_library_is_replaced(model, monkeypatch):
    run = planned(FILE)
    monkeypatch.setattr(fingerprint, "version", lambda name: "0.1")
    with pytest.raises(InputError, match="libraries changed"):
        gather.gather_tables(run)
    assert not run.store.keys()


def test_cases_must_agree_on_a_log_f_that_has_no_seed(study_of, model):
    source = "import numpy as np\nh = np.random.default_rng({}).normal(size=20)\n"
    words = TARGET.replace("k=1", "k=3 seed=0,1").split()
    model.write_text(source.format("") + "log_f = lambda x: h[:3] @ x")
    with pytest.raises(InputError, match=r"model\.py.*different.*`seed`"):
        study_of(*words)
    model.write_text(source.format(7) + "log_f = lambda x: h[:3] @ x")
    assert study_of(*words)["marginals"]["exact"].nunique() == 3


def test_cases_must_agree_on_a_graph_that_has_no_seed(study_of, model):
    model.write_text("import numpy as np\ngraph = lambda: np.random.rand(3, 3)")
    words = GRAPH.replace("=graph", "=graph,spectrum").split()
    study_of(*words)
    (arrays,) = Path("results/store/cases").glob("*.npz")
    arrays.unlink()
    forget_inputs()
    with pytest.raises(InputError, match="different"):
        study_of(*words, "lazy=0,0.5")


def test_what_a_reader_left_out_is_told_in_the_report(study_of, model):
    Path("couplings.txt").write_text("My couplings\n\nfrom,to,weight\n0,1,1\n1,2,1\n")
    for _ in "computed", "stored":
        study = study_of(*COUPLED.split(), "seed=0,1")
        (note,) = study.provenance["notes"]
        assert "couplings.txt" in note and "title" in note
        assert "title" in (study.path / "report.html").read_text().partition("In couplings")[2][:99]
