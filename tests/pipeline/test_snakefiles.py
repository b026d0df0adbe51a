"""Users' own Snakefiles, which include walklab's rules."""

import json
import shutil

import pytest
from references.commands import SNAKEMAKE, TINY, walklab, warm_jobs
from references.kills import stored

import walklab as wl
from walklab.pipeline.running.environment import pinned
from walklab.pipeline.stages.stage import Topic

HEAD = "import walklab\ninclude: walklab.RULES\n"
#: Its study reads a cycle that a rule makes, and its first rule reads the study.
CHAINED = f"""{HEAD}
made = study({" ".join(TINY[:2])!r} + " graph=file graph.path=cycle.txt graph.directed=true")

rule copy:
    input: made.table("graphs")
    output: "copied.csv"
    shell: "cp {{input}} {{output}}"

rule cycle:
    output: "cycle.txt"
    params: edges="".join(f"{{i}} {{(i + 1) % config['size']}}\\n" for i in range(config["size"]))
    shell: "echo {{params.edges:q}} > {{output}}"
"""


def snakemake(*words, cwd, status=0):
    return walklab(*words, cwd=cwd, status=status, command=SNAKEMAKE)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def warm():
    with warm_jobs():
        yield


@pytest.fixture(scope="module")
def finished_example(tmp_path_factory, warm):
    folder = tmp_path_factory.mktemp("my work")
    walklab("init", cwd=folder)
    snakemake(cwd=folder)
    return folder


@pytest.fixture
def example(finished_example):
    """The folder is put back afterwards, since a study's inputs are known by their whole paths."""
    saved = finished_example.with_name("saved")
    shutil.copytree(finished_example, saved, symlinks=True)
    yield finished_example
    shutil.rmtree(finished_example)
    saved.rename(finished_example)


def test_the_example_reads_its_studies_and_their_graphs(example):
    times = {
        row.case: row.t_mix_upper
        for path in example.glob("results/mixing-*")
        for row in wl.load_study(path)["mixing_times"].itertuples()
    }
    assert len(times) == 4
    assert (example / "slowest.txt").read_text() == f"cycle n=17: {max(times.values()):g} steps\n"
    graphs = [wl.read_graph(path) for path in example.glob("results/mixing-*/graphs/*.csv")]
    assert sorted((graph.n, graph.edge_count) for graph in graphs) == [(5, 5), (9, 9), (17, 17)]


def test_a_finished_study_shows_its_jobs_and_files_and_needs_no_store(example):
    dag = snakemake("--dag", cwd=example)
    rules = ["make_ladder", "generate_graphs", "run_mixing", "draw_figures", "find_slowest"]
    assert [rule for rule in rules if f'label = "{rule}' not in dag] == []
    rows = [line.split("\t") for line in snakemake("--summary", cwd=example).splitlines()]
    declared = {row[0] for row in rows if row[-2:] == ["ok", "no update"]}
    files = [*example.glob("results/mixing-*/*/*"), *example.glob("results/mixing-*/report.html")]
    assert len(files) > 15 and {str(path.relative_to(example)) for path in files} <= declared
    assert "Missing metadata" not in snakemake("--report", "all.html", cwd=example)
    assert "mixing-times.svg" in (example / "all.html").read_text()
    walklab("prune", cwd=example)
    assert "Nothing to be done" in snakemake(cwd=example)
    next(example.glob("results/*/tables/graphs.csv")).write_text("edited")
    assert "rule write_report" in snakemake("-n", cwd=example)


def test_forcing_a_rule_computes_its_cases_again_and_no_others(example):
    before, answer = stored(example), (example / "slowest.txt").stat().st_mtime_ns
    snakemake("-R", "run_mixing", cwd=example)
    again = [name for name, written in stored(example).items() if written != before[name]]
    results = [json.loads((example / "results/store/cases" / name).read_text()) for name in again]
    assert [list(each["result"]["tables"]) for each in results] == [["mixing_times"]] * 4
    assert (example / "slowest.txt").stat().st_mtime_ns > answer


def test_a_rule_follows_its_study_to_other_settings_and_back(example):
    first = (example / "slowest.txt").read_text()
    edit(example / "Snakefile", "5,9,17", "5,19")
    snakemake("slowest.txt", cwd=example)
    assert (example / "slowest.txt").read_text().startswith("cycle n=19")
    assert "Nothing to be done" in snakemake("slowest.txt", cwd=example)
    edit(example / "Snakefile", "5,19", "5,9,17")
    assert "run_mixing" not in snakemake(cwd=example)
    assert (example / "slowest.txt").read_text() == first


def test_a_study_waits_for_the_rule_that_makes_its_graph_again(tmp_path, warm):
    (tmp_path / "Snakefile").write_text(CHAINED)
    for size in (5, 6):
        snakemake("--config", f"size={size}", cwd=tmp_path)
        assert f",{size},{size},true," in (tmp_path / "copied.csv").read_text()
    edit(tmp_path / "Snakefile", "directed=true", "directed=false")
    snakemake("--config", "size=6", cwd=tmp_path)
    assert ",6,6,false," in (tmp_path / "copied.csv").read_text().lower()
    (tmp_path / "cycle.txt").unlink()
    assert "rule cycle" in snakemake("--config", "size=6", cwd=tmp_path)


def test_two_studies_that_name_no_file_start_together(tmp_path, warm):
    tables = (f'study("{" ".join(TINY)} graph.n={n}").table("graphs")' for n in (5, 6))
    (tmp_path / "Snakefile").write_text(f"{HEAD}rule all:\n    input: {', '.join(tables)}\n")
    snakemake(cwd=tmp_path)
    assert len(list(tmp_path.glob("results/*/tables/graphs.csv"))) == 2


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ('study("experiment=mixing").table("mixing_time")', "mixing_times"),
        ('study("experiment=mixing").figure("mixing-times", "png")', "pdf"),
        ('study("alpha=2").report', "alpha=2"),
        ('study("graph=file graph.path=absent.txt").report', "no such file"),
    ],
)
def test_a_mistake_is_named_before_any_job_starts(tmp_path, asked, message):
    (tmp_path / "Snakefile").write_text(f"{HEAD}rule all:\n    input: {asked}\n")
    assert message in snakemake(cwd=tmp_path, status=2)
    assert not (tmp_path / "results").exists()


def test_every_topic_has_a_rule():
    from walklab.pipeline.layout import WORKFLOW_ROOT

    rules = "".join(path.read_text() for path in WORKFLOW_ROOT.glob("workflow/rules/*.smk"))
    assert [topic for topic in Topic if f"{{batch,{topic}-" not in rules] == []


def test_the_conda_environment_has_the_libraries_that_name_the_cases():
    from walklab.pipeline.planning.fingerprint import library_versions

    asked = pinned()["dependencies"][-1]["pip"]
    assert {f"{name}=={version}" for name, version in library_versions().items()} <= set(asked)
