import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from walklab import InputError
from walklab.graphs.labels import Labels
from walklab.io import tables
from walklab.io.tables import unescape_formulas, write_table


def test_the_bytes(tmp_path):
    frame = pd.DataFrame(
        {
            "node": ["007", "=1+1", "-3", 'a,"b"', None],
            "score": [0.1, 1.0, 1e-20, np.nan, -np.inf],
            "mixed": [1, "a", None, 10**30, 2j],
        }
    )
    assert write_table(frame, tmp_path / "t.csv") == 1
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        "node,score,mixed",
        "007,0.1,1",
        "'=1+1,1,a",
        "-3,1e-20,",
        f'"a,""b""",,{10**30}',
        ",-inf,2j",
    ]


@given(st.lists(st.tuples(st.text("'=+-@1a\t\r\n\",; é"), st.floats(allow_nan=False)), min_size=1))
def test_text_is_safe_and_all_comes_back_exactly(saved, rows):
    names, values = map(list, zip(*rows, strict=True))
    path = saved("", "t.csv")
    escapes = write_table({"node": Labels(names), "value": np.array(values)}, path)
    with path.open(newline="", encoding="utf-8") as file:
        written, numbers = zip(*list(csv.reader(file))[1:], strict=True)
    assert unescape_formulas(written).to_pylist() == names
    assert list(map(float, numbers)) == values
    assert escapes == sum(cell != name for cell, name in zip(written, names, strict=True))
    assert all(cell[1:].isdigit() for cell in written if cell.startswith(tuple("=+-@\t\r")))


def test_a_long_table_keeps_its_order(tmp_path):
    write_table({"i": np.arange(300_000)}, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["i", *map(str, range(300_000))]


def test_parquet_keeps_labels_as_they_are(tmp_path):
    assert write_table({"node": Labels(["=a", "007"])}, tmp_path / "t.parquet") == 0
    assert pd.read_parquet(tmp_path / "t.parquet").node.tolist() == ["=a", "007"]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(batch):
        raise OSError(28, "No space left on device")

    (tmp_path / "t.csv").write_text("old")
    monkeypatch.setattr(tables, "_csv_lines", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_table({"a": [1]}, tmp_path / "t.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_csv_never_goes_under_another_formats_name(tmp_path):
    with pytest.raises(InputError, match=r"not \.xlsx"):
        write_table({"a": [1]}, tmp_path / "t.xlsx")


def test_a_column_may_come_in_arrow_chunks(tmp_path):
    write_table({"a": pa.chunked_array([["x"], [None, "=y"]]), "b": range(3)}, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "a,b\nx,0\n,1\n'=y,2\n"


def test_a_link_to_the_file_stays_a_link(tmp_path):
    (tmp_path / "link.csv").symlink_to("t.csv")
    write_table({"a": [1]}, tmp_path / "link.csv")
    assert (tmp_path / "t.csv").read_text() == "a\n1\n"
