import re

import pytest
from references.reading import parquet, workbook

from walklab import InputError
from walklab.io.numeric import read_couplings, read_table


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,-0.5\n2,3\n",
        "Results\n\n;x;y\n1;1;−0,5\n2;2;3\n",
        '"x" "y"\n"1" 1 -0.5\n"2" 2 3\n',
        "city,x,y\nRome,1,-0.5\nOslo,2,3\n",
        "x,y,rownames\n1,-0.5,1\n2,3,2\n",
        workbook({"S": [["x", "y"], [1, -0.5], [2, 3]]}),
        parquet({"x": [1, 2], "y": [-0.5, 3]}),
    ],
    ids=range(7),
)
def test_a_table_of_variables(saved, content):
    table = read_table(saved(content))
    assert {name: column.tolist() for name, column in table.items()} == {
        "x": [1, 2],
        "y": [-0.5, 3],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4\n", "line 1 should name the columns"),
        ("x,x\n3,4\n", "name of its own"),
        ("x,y\n1,2\n3,NA\n", "line 3 has the value of 'y' 'NA'"),
        ("x,y\n1,2\n#DIV/0!,4\n", "line 3"),
        ("x;y\n151;2\n1.430;4\n", "decimals or thousands"),
    ],
)
def test_a_bad_table_is_refused(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(saved(text))


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("1 2 -1\n3 3 2\n2 3 0.5\n", "123"),
        ("0 1 -1\n2 2 2\n1 2 0.25\n1 2 0.25\n", "012"),
        ("3 3\n1 2 -1\n3 3 2\n2 3 0.5\n", "123"),
        ("i,j,J\n1,2,-1\n3,3,2\n2,3,0.5\n", "123"),
        ("a b -1\nc c 2\nb c 0.5\n", "abc"),
        ("0 -1 0\n0 0 0.5\n0 0 2\n", "012"),
    ],
)
def test_couplings_stand_where_the_file_puts_them(saved, text, labels):
    matrix, names = read_couplings(saved(text))
    assert (matrix.toarray().tolist(), names) == (
        [[0, -1, 0], [0, 0, 0.5], [0, 0, 2]],
        list(labels),
    )


def test_a_site_without_couplings_keeps_its_place(saved):
    assert read_couplings(saved("0 1 1\n1 3 1\n"))[1] == list("0123")
    assert read_couplings(saved("5 2\n1 2 1\n2 3 1\n"))[1] == list("12345")


def test_a_symmetric_file_is_mirrored(saved):
    text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 -3\n1 1 2\n"
    assert read_couplings(saved(text))[0].toarray().tolist() == [[2, -3], [-3, 0]]
