"""Small files that unpack to huge ones are read in bounded memory, or refused. Each runs in a capped process."""

import io
import os
import resource
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA caps mapped memory only on Linux")

MEMORY_BYTES, CPU_SECONDS = 1200 << 20, 40
READ = """
import sys
from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.sources import source_for

source, rows = source_for(FileInput(paths=(sys.argv[1],), layout=TextLayout(format=Format(sys.argv[2])))), 0
try:
    for chunk in source.read(source.splits()[0], None, 1_000_000):
        assert chunk.cells.nbytes < 70 << 20
        rows += len(chunk) - len(chunk.faults)
        print(*chunk.faults.values(), end="")
    print(f"{rows} rows")
except LoadError as error:
    print(error)
"""


def capped(program, *arguments, exit=0):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    # Each thread's stack and Arrow's reserved arenas would count against the cap, used or not.
    quiet = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=os.environ | quiet, check=False)
    assert done.returncode == exit, done.stderr
    return done.stdout + done.stderr


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [text])


@pytest.mark.parametrize("way", ["dictionary", "in a list", pytest.param("delta", marks=pytest.mark.slow)])
def test_parquet_rows_that_repeat_one_long_text(tmp_path, way):
    texts, options = repeated("x" * 100_000, 16_000), {}
    if way == "in a list":
        texts = pa.ListArray.from_arrays(np.arange(16_001), texts)
    if way == "delta":
        texts = pa.chunked_array([texts[:100].dictionary_decode()] * 160)
        options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pyarrow.parquet.write_table(pa.table({"text": texts}), tmp_path / "f", store_schema=False, **options)
    assert capped(READ, tmp_path / "f", "parquet") == "16000 rows\n"


@pytest.mark.parametrize("others", [0, 1000])
def test_a_huge_parquet_cell(tmp_path, others):
    table = pa.table({"text": ["x"] * others + ["x" * 200_000_000]})
    pyarrow.parquet.write_table(table, tmp_path / "f", compression="zstd", write_statistics=False)
    assert f"row {others + 1} is larger than the limit of 32 MiB" in capped(READ, tmp_path / "f", "parquet")


@pytest.mark.parametrize("megabytes", [40, pytest.param(900, marks=pytest.mark.slow)])
def test_a_huge_cell_of_a_workbook(tmp_path, megabytes):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["text"], ["HUGE"]):
        book.active.append(row)
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "f", "w", zipfile.ZIP_DEFLATED, True, 1) as new:
        for name in old.namelist():
            before, huge, after = old.read(name).partition(b"HUGE")
            with new.open(name, "w") as part:
                part.writelines([before, *[b"x" * 1_000_000] * (megabytes if huge else 0), after])
    assert "larger than the limit of 32 MiB" in capped(READ, tmp_path / "f", "xlsx")


@pytest.mark.parametrize(("before", "cell"), [("", "x,"), ("a,b\n1,2\n", "x,"), ("a,b\n", '"x",')])
def test_a_row_of_millions_of_cells(tmp_path, before, cell):
    (tmp_path / "f").write_text(before + cell * (30_000_000 // len(cell)) + "\n3,4\n")
    assert "more cells than the limit of 20,000" in capped(READ, tmp_path / "f", "delimited")


def test_a_data_file_in_place_of_the_mapping(workdir):
    (workdir / "data.json").write_text('{"job": {"id": 1}}\n' * 5_000_000)
    said = capped("from graph_assets.cli import main; main()", "load", "-f", "data.json", exit=2)
    assert "larger than the limit of 8 MiB" in " ".join(said.split())
