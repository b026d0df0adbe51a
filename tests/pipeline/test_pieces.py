"""One mixing time, split over jobs."""

import multiprocessing
import os
import signal

import pytest
import scipy.sparse as sp
from references.commands import tables, walklab, warm_jobs

from walklab.chains import split
from walklab.errors import InputError
from walklab.graphs import families
from walklab.pipeline.layout import Results
from walklab.pipeline.planning import batches
from walklab.pipeline.planning.planner import plan_command
from walklab.pipeline.running import computing, pieces, preparing
from walklab.pipeline.running.executor import Executor
from walklab.pipeline.running.store import Store

CYCLES = ["experiment=mixing", "graph=cycle", "graph.n=50,8300"]
LARGE = ["experiment=mixing", "graph=file", "graph.path=social.npz"]


def test_pieces_wait_for_their_round_and_a_new_run_keeps_those_that_are_stored(tmp_path):
    plan, results = plan_command(CYCLES), Results(tmp_path)
    jobs = preparing.choose_run(plan, results, 2, pieces=3).schedule.batches
    parts = {name: job for name, job in jobs.items() if job.topic == batches.PIECE}
    first, second = list(parts)[:3], list(parts)[3:]
    assert len(parts) == 3 * split.ROUNDS == 3 * batches.ROUNDS
    assert [job.needs for job in parts.values()] == [["graphs-1"]] * 3 + [first] * 3
    assert sorted(job.needs for job in jobs.values() if job.topic == "mixing") == [
        ["graphs-1"],
        second,
    ]
    Store(results.cases).write(parts["piece-2"].keys[0], {})
    choice = preparing.choose_run(plan, results, 2, pieces=3)
    preparing.make_ready(plan, choice)
    assert [name for name in jobs if choice.run.receipt(name).exists()] == ["piece-2"]
    with pytest.raises(InputError, match="pieces=0"):
        preparing.choose_run(plan, results, 2, pieces=0)


def test_the_joining_job_adds_up_the_stored_shares_and_redoes_only_a_lost_one(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    sp.save_npz("social.npz", families.preferential_attachment(12_000, 2).adjacency)
    plan = plan_command(LARGE)
    choice = preparing.choose_run(plan, Results(tmp_path), 1, pieces=3)
    preparing.make_ready(plan, choice)
    executor, redone, replay = Executor(choice.run, plan.cases), [], split._Replay.__call__
    keys = [job.keys[0] for job in choice.schedule.batches.values() if job.topic == batches.PIECE]
    for key in keys:
        pieces.compute_piece(executor, batches.Piece.of(key))

    def noting(self, work, count, request):
        return replay(self, lambda blocks: (redone.extend(blocks), work(blocks))[1], count, request)

    monkeypatch.setattr(split._Replay, "__call__", noting)
    choice.run.store.forget(keys[3])
    case = batches.Piece.of(keys[0]).case
    executor.rounds[case] = pieces.stored_rounds(choice.run.store, case, 3)
    found = executor.attempt(case)["tables"]["mixing_times"]
    assert redone and {block % 3 for block in redone} == {0}
    assert found["t_mix_lower"] == found["t_mix_upper"]


def test_a_piece_whose_process_is_killed_is_tried_once_more(tmp_path, monkeypatch):
    def die_the_first_time(executor, piece):
        with (tmp_path / "tries").open("a") as tries:
            print(piece.key, file=tries)
        if (tmp_path / "tries").read_text().count("\n") == 1:
            os.kill(os.getpid(), signal.SIGKILL)

    plan = plan_command(CYCLES)
    choice = preparing.choose_run(plan, Results(tmp_path), 1, pieces=3)
    preparing.make_ready(plan, choice)
    monkeypatch.setattr(pieces, "compute_piece", die_the_first_time)
    monkeypatch.setattr(multiprocessing, "Process", multiprocessing.get_context("fork").Process)
    computing.compute_batch(choice.run, "piece-2")
    assert (tmp_path / "tries").read_text().split() == choice.schedule.batches["piece-2"].keys * 2
    assert not choice.run.failures()


def test_pieces_on_a_cluster_give_the_tables_of_one_job(tmp_path, study_of):
    sp.save_npz("social.npz", families.preferential_attachment(12_000, 2).adjacency)
    study_of(*LARGE)
    # The scheduler runs each job at once, and notes the size of the shares stored by then.
    submit = tmp_path / "submit"
    submit.write_text(
        '#!/bin/sh\nsh "$2" >/dev/null 2>&1\n'
        f'echo $1 $(cat results/store/cases/*-?????????.npz | wc -c) >> "{tmp_path}/ran"\necho 1\n'
    )
    submit.chmod(0o755)
    flags = ["--executor", "cluster-generic", "--jobs", "2", "--seconds-between-status-checks", "1"]
    flags += ["--cluster-generic-submit-cmd", f"{submit} {{rule}}:{{threads}}:{{resources.mem_mb}}"]
    with warm_jobs():
        walklab("run", *LARGE, "--dir", "split", "--pieces", 2, "--", *flags, cwd=tmp_path)
    assert tables(tmp_path / "split") == tables(tmp_path)
    ran = [line.replace(":", " ").split() for line in (tmp_path / "ran").read_text().splitlines()]
    assert all(int(threads) >= 1 and int(memory) > 500 for _, threads, memory, _ in ran)
    assert [rule for rule, *_ in ran[:6]] == [
        "generate_graphs",
        *["run_mixing_piece"] * 4,
        "run_mixing",
    ]
    sizes = [int(size) for *_, size in ran[:6]]
    assert sizes[1] > 4 * 11_000 and sizes[:5] == sorted(set(sizes[:5])) and sizes[5] == 0
