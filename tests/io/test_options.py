import json
import subprocess
import sys
from dataclasses import asdict

import click
import pytest

from walklab import InputError
from walklab.cli.reading import reading_options
from walklab.io.options import ReadOptions, input_files


def parsed(words):
    command = click.command()(reading_options(lambda options: options))
    return command(words.split(), standalone_mode=False)


def test_flags_become_options():
    assert parsed("") == ReadOptions()
    assert parsed("--undirected --unweighted --drop-self-loops --where a=b --separator tab") == (
        ReadOptions(False, False, self_loops=False, where={"a": "b"}, separator="\t")
    )


def test_options_survive_json():
    options = ReadOptions(where="a=b", weight=3, format="GML")
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wieght": 3}, "Did you mean 'weight'"),
        ({"directed": "no"}, "true or false"),
        ({"format": "dot"}, "choose from"),
        ({"where": "Type"}, "COLUMN=VALUE"),
        ({"separator": "::"}, "one character"),
        ({"skip": -1}, "whole number"),
        ({"weighted": False, "weight": 3}, "ignored"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ReadOptions.of(**options)


def test_ldbc_files_bring_in_each_other(saved):
    edges, vertices = saved("", "g.e.gz"), saved("", "g.v")
    assert input_files(edges) == [edges, vertices]
    assert input_files(other := saved("", "g.csv")) == [other]


def test_the_flags_need_no_numeric_library():
    script = "import sys, walklab.cli.reading; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
