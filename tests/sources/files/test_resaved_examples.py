"""The examples, saved again in other ways, give the same graph, or a message whose setting then gives it."""

import csv
import gzip
import io
import shutil
from pathlib import Path

import openpyxl
import pyarrow.csv
import pyarrow.parquet
import pytest
import yaml

from graph_assets.pipeline import read_pipeline
from tests.support import cli, export, load

MAPPINGS = Path(__file__).parents[3] / "mappings"
EXAMPLES = {"teashop": "pipeline.yaml", "harbours": "struct.json", "library": "import.yml", "orchards": "job.json"}
OTHERS = dict.fromkeys(("deliveries", "ferries"), "pipeline.yaml")
every_example = pytest.mark.parametrize(
    "name", [*EXAMPLES, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
)


def table(text, **dialect):
    written = io.StringIO()
    csv.writer(written, lineterminator="\n", **dialect).writerows(csv.reader(io.StringIO(text)))
    return written.getvalue()


def workbook(text):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    book.save(saved)
    return saved.getvalue()


SAME = {
    "windows": ("*", lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()),
    "spreadsheet": ("*.csv", lambda text: table(text, quoting=csv.QUOTE_ALL).replace("\n", ",\n") + ",,,\n\n"),
}
MENDED = {
    "separator": (";", lambda text: table(text, delimiter=";")),
    "encoding": ("utf-16", lambda text: text.encode("utf-16")),
    "compression": ("gzip", lambda text: gzip.compress(text.encode())),
    "title_rows": (2, lambda text: "Monthly report\n\n" + text),
    "format": ("xlsx", workbook),
}


class Example:
    clean = {}  # noqa: RUF012

    def __init__(self, name, folder):
        self.folder = Path(shutil.copytree(MAPPINGS / name, folder / name))
        self.mapping = self.folder / (EXAMPLES | OTHERS)[name]
        schemas = [word for schema in self.folder.glob("*.groovy") for word in ("-s", schema)]
        self.arguments = ["-f", self.mapping, *schemas]
        if name not in self.clean:
            self.clean[name] = self.graph("clean")
        self.expected = self.clean[name]

    def graph(self, target):
        assert load(*self.arguments, "--target", target)["rejected"] == 0
        return export(target)

    def resave(self, pattern, change):
        for path in filter(Path.is_file, self.folder.rglob(pattern)):
            content = change(path.read_text("utf-8"))
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def set(self, setting, value):
        path = self.folder / "pipeline.yaml"
        settings = yaml.safe_load(path.read_text("utf-8")) if path.exists() else {}
        for struct in read_pipeline(self.mapping).plan.structs:
            if struct.input.kind == "csv":
                settings.setdefault("structs", {}).setdefault(struct.id, {})[setting] = value
        path.write_text(yaml.safe_dump(settings))


@every_example
@pytest.mark.parametrize("way", SAME)
def test_the_graph_is_the_same(workdir, name, way):
    example = Example(name, workdir)
    example.resave(*SAME[way])
    assert example.graph("resaved") == example.expected != []


@pytest.mark.parametrize("name", ["teashop", "harbours", "orchards"])
def test_the_header_may_have_spaces_and_capitals(workdir, name):
    example = Example(name, workdir)
    example.resave("*.csv", lambda text: text.split("\n")[0].upper().replace(",", " ,") + text[text.index("\n") :])
    assert example.graph("resaved") == example.expected


@every_example
@pytest.mark.parametrize(
    "setting",
    [
        "separator",
        "title_rows",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("encoding", "compression", "format")),
    ],
)
def test_the_message_names_a_setting_that_mends_the_load(workdir, name, setting):
    example = Example(name, workdir)
    value, change = MENDED[setting]
    example.resave("*.csv", change)
    refused = cli("load", *example.arguments, "--target", "refused")
    assert refused.exit_code in (1, 2)
    advice = "as encoding in pipeline.yaml" if setting == "encoding" else f"{setting}: {value}"  # It is never guessed.
    assert advice in " ".join(refused.output.replace('"', "").split())
    example.set(setting, value)
    assert example.graph("mended") == example.expected


@pytest.mark.parametrize("format", ["xlsx", "parquet"])
def test_a_rejected_row_of_a_typed_file_is_repaired_in_the_failure_file(workdir, format):
    example = Example("harbours", workdir)
    path = example.folder / "calls.csv"
    calls = pyarrow.csv.read_csv(io.BytesIO(path.read_bytes().replace(b"Falmora", b"Fallmora")))
    if format == "parquet":
        pyarrow.parquet.write_table(calls, path)
    else:
        calls.to_pandas().to_excel(saved := io.BytesIO(), index=False)
        path.write_bytes(saved.getvalue())
    (example.folder / "pipeline.yaml").write_text(yaml.safe_dump({"structs": {"calls": {"format": format}}}))
    assert load(*example.arguments, "--target", "repaired")["rejected"] == 1
    failures = example.folder / "struct/failure-data/calls.error"
    failures.write_text(failures.read_text("utf-8").replace("Fallmora", "Falmora"), "utf-8")
    assert load(*example.arguments, "--target", "repaired", "--failure-mode", "true")["rejected"] == 0
    assert export("repaired") == example.expected
