import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import walklab as wl
from walklab.cli.main import main

CURIE_WEISS = "target=curie_weiss", "target.beta=0.5"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(target, T=5000, **options):
    return wl.sample(wl.metropolis(target.space, target), T, **options)


def run(*words, status):
    result = CliRunner().invoke(main, ["audit", *words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status == 2 else result.stdout


def test_every_format_gives_the_same_verdict():
    draws = drawn(wl.CurieWeiss(6, 0.5))
    draws.to_pandas().to_csv("d.csv", index=False)
    draws.to_pandas().to_parquet("d.parquet")
    np.save("d.npy", draws.states)
    found = [
        json.loads(run(f"d.{e}", *CURIE_WEISS, "--json", status=0))
        for e in ("csv", "parquet", "npy")
    ]
    assert found[0]["checks"] == found[1]["checks"] == found[2]["checks"]
    assert (found[0]["verdict"], found[0]["k"], found[0]["chains"]) == ("consistent", 6, 4)


def test_couplings_from_a_file_and_the_settings_that_were_assumed():
    Path("couplings.txt").write_text("0 1 1\n1 2 -2\n")
    np.save("d.npy", drawn(wl.Ising([[0, 1, 0], [0, 0, -2], [0, 0, 0]], beta=0.2)).states)
    words = "d.npy", "target=ising", "target.path=couplings.txt"
    assert "consistent" in run(*words, "target.beta=0.2", status=0)
    printed = run(*words, status=1)
    assert printed.split()[:2] == ["Verdict", "wrong"]
    assert "beta = 1" in printed


def test_chains_keep_their_names_in_the_words_and_the_figure():
    table = drawn(wl.CurieWeiss(6, 0.5)).to_pandas()
    table.iloc[-5000:, 2:] = 1
    table["chain"] = table.chain.map(dict(enumerate(["a", "b", "c", "$<d>$"])))
    table.to_csv("d.csv", index=False)
    assert "Chain $<d>$ got stuck" in run("d.csv", *CURIE_WEISS, "--figure", "f.svg", status=1)
    assert "chain $&lt;d&gt;$" in Path("f.svg").read_text()


def test_what_is_undefined_is_null():
    np.save("d.npy", np.ones((4, 100, 3), int))
    found = json.loads(run("d.npy", *CURIE_WEISS, "--json", "--figure", "f.png", status=1))
    assert (found["verdict"], found["max_rhat"], found["checks"]) == ("not mixed", None, [])
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")


def test_a_model_of_the_user_s_own_past_the_exact_law():
    Path("model.py").write_text("def log_f(x):\n    return 0.0 + x.sum()\n")
    np.save("d.npy", np.random.default_rng(0).random((500, 26)) < 0.5)
    printed = run("d.npy", "target=custom", "target.path=model.py", "--figure", "f.pdf", status=1)
    assert printed.split()[:2] == ["Verdict", "wrong"]
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["d.npy"], "then the target"),
        (["missing.csv", *CURIE_WEISS], "missing.csv"),
        (["d.npy", "target=curie_wiess"], "curie_weiss"),
        (["d.npy", *CURIE_WEISS, "--figure", "d.npy"], "overwrite"),
        (["d.npy", *CURIE_WEISS, "--figure", "f.doc"], ".png"),
        (["d.npy", *CURIE_WEISS, "--false-alarm", "2"], "--false-alarm"),
    ],
)
def test_bad_input_gets_one_error(words, message):
    np.save("d.npy", np.ones((4, 100, 3), int))
    assert message in run(*words, status=2)


@pytest.mark.parametrize("ending", ["csv", "parquet", "npy"])
def test_exact_starts_pass_as_independent_draws_of_their_own_target_only(ending):
    words = ["starts", *CURIE_WEISS, "k=30", "--out", f"s.{ending}", "--count", "4000"]
    assert "4,000 exact draws of 30 sites" in CliRunner().invoke(main, words).output
    found = json.loads(run(f"s.{ending}", *CURIE_WEISS, "--independent", "--json", status=0))
    assert (found["independent"], found["draws"], found["k"]) == (True, 4000, 30)
    printed = run(f"s.{ending}", "target=curie_weiss", "--independent", status=1)
    assert printed.split()[:2] == ["Verdict", "wrong"]


@pytest.mark.parametrize("names", [["c", "a", "d", "b"], ["x2", "x0", "x3", "x1"]])
def test_a_file_s_columns_are_matched_to_the_nodes_by_name(names):
    Path("J.txt").write_text("{0} {1} 1\n{1} {2} 1\n{2} {3} 1\n".format(*names))
    model = "target=ising", "target.path=J.txt", "target.beta=1"
    path = wl.Ising(np.eye(4, k=1), 1)
    table = pd.DataFrame(wl.truth(path).draw(10_000, seed=1), columns=names).sort_index(axis=1)
    for columns in (table.columns, table.columns.str.upper()):
        table.set_axis(columns, axis=1).to_csv("d.csv", index=False)
        run("d.csv", *model, "--independent", status=0)
    table.set_axis(names, axis=1).to_csv("d.csv", index=False)
    assert "wrong" in run("d.csv", *model, "--independent", status=1).lower()
    assert CliRunner().invoke(main, ["starts", *model, "--out", "s.csv"]).exit_code == 0
    run("s.csv", *model, "--independent", status=0)


def test_starts_never_overwrite_the_model():
    Path("j.csv").write_text("0,1,1\n")
    words = ["starts", "target=ising", "target.path=j.csv", "--out", "j.csv"]
    assert CliRunner().invoke(main, words).exit_code == 2
    assert Path("j.csv").read_text() == "0,1,1\n"


def test_only_a_proven_rate_is_printed_as_a_guarantee():
    np.save("d.npy", wl.truth(wl.CurieWeiss(6, 0.5)).draw(4000))
    assert "at most 0.001" not in " ".join(run("d.npy", *CURIE_WEISS, status=0).split())
    printed = run("d.npy", *CURIE_WEISS, "--independent", "--figure", "f.png", status=0)
    assert "at most 0.001" in " ".join(printed.split())
