import gzip
import shutil
from pathlib import Path

import openpyxl
import pytest

from tests.infer.running import inferred
from tests.support import cli, load, write

pytestmark = pytest.mark.usefixtures("workdir")
PORTS = "name,docks\n#Arn,4\nBél,7\n"


@pytest.mark.parametrize(
    "files",
    [
        {"port.csv": "\ufeff name , docks ,\r\n#Arn,4,\r\n\r\nBél,7,"},
        {"port.csv": 'Ports of call;\n\nname;docks\n"#Arn";4\nBél;7\n'},
        {"port.csv": "sep=;\nname;docks\n#Arn;4\nBél;7\n"},
        {"port.tsv.gz": gzip.compress(PORTS.replace(",", "\t").encode())},
        {"port_0_0.csv": "name|docks\n#Arn|4\n", "port_1_0.csv": "name|docks\nBél|7\n", "README.txt": "About"},
        {"port.csv": "name,docks\n#Arn,4\n", "port-2.csv": "name,docks\nBél,7\n"},
        {"port/2020/data.csv": "name,docks\n#Arn,4\n", "port/2021/data.csv": "name,docks\nBél,7\n"},
        {"port.json": [{"name": "#Arn", "docks": 4}, {"name": "Bél", "docks": 7}]},
    ],
)
def test_files_as_people_save_them(files):
    assert inferred(files).vertices == {
        "port/#Arn": {"name": "#Arn", "docks": 4},
        "port/Bél": {"name": "Bél", "docks": 7},
    }


@pytest.mark.parametrize(("encoding", "exit_code"), [("utf-16", 2), ("cp1252", 0)])
def test_another_encoding_is_named_and_not_guessed(encoding, exit_code):
    write({"data/port.csv": PORTS.encode(encoding)})
    first = cli("infer", "data", "--out", "first")
    assert (first.exit_code, "--encoding" in first.output) == (exit_code, True)
    assert "port/Bél" in inferred("data", "--encoding", encoding).vertices


def test_quotation_marks_are_text_where_a_file_does_not_quote():
    assert inferred({"a.psv": 'id|said\n1|"Hi" she said\n2|"open\n'}).vertices["a/2"]["said"] == '"open'


def test_each_sheet_is_a_table():
    book = openpyxl.Workbook()
    sheets = {
        "port": [["Ports of call"], ["id", "name"], [1, "Arn"], [2, "Bel"]],
        "ship": [["name", "port_id"], ["Ada", 2]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("fleet.xlsx")
    assert inferred("fleet.xlsx").links() == [("ship_port", "ship/Ada", "port/2")]


@pytest.mark.parametrize(
    "text",
    [
        "1,Arn\n2,Bel\n3,Cor\n",
        "Arn,north\nBel,north\nCor,south\n",
        "Aruba,AW\nBelize,BZ\nChile,CL\n",
        "Arn,Anna Alder\nBel,Bo Birch\nCor,Cy Cedar\n",
        "ann,ann@example.org\nBo,-\nCy,none\n",
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(text):
    assert len(inferred({"a.csv": text}).vertices) == 3


@pytest.mark.parametrize(
    "text", ["harbour,shore\nArn,North\nBel,South\n", "ID,ISO\nAW,ABW\nBZ,BLZ\n", "Name\nAn A\nBo B\n"]
)
def test_a_header_above_nothing_but_text(text):
    assert len(inferred({"a.csv": text}).vertices) == 2


def test_the_result_is_one_short_file():
    inferred({"port.csv": "id;name\n1;Arn\n", "ship.csv": "name;built;port_id\nAda;2021-03-04;1\n"})
    assert Path("out/pipeline.yaml").read_text() == (
        'defaults:\n  separator: ";"\n  kind: snapshot\nstructs:\n'
        "  port:\n    path: ../data/port.csv\n    columns: {id: int}\n"
        "    vertices:\n      - {label: port, key: id, properties: [name]}\n"
        "  ship:\n    path: ../data/ship.csv\n    columns: {built: date, port_id: int}\n"
        "    vertices:\n      - {label: ship, key: name, properties: [built, port_id]}\n"
        "    edges:\n      - {label: ship_port, from: {ship: name}, to: {port: port_id}}\n"
    )


def test_awkward_names_stay_text():
    result = inferred({'港 "$x".csv': 'id,"a""b",${HOME},~c,,id\\\n1,p,q,r,s,t\n'})
    assert result.vertices == {
        '港 "$x"/1': {"id": 1, 'a"b': "p", "${HOME}": "q", "c": "r", "column_5": "s", "id\\": "t"}
    }


def test_what_cannot_be_read_is_told_and_the_rest_loads():
    result = inferred({"port.csv": PORTS + "Cor,1,surplus\nDun,2\n", "photo.png": b"\x89", "none.csv": ""}, rejected=1)
    assert len(result.vertices) == 3
    assert all(words in result.said for words in ("1 of its rows will be rejected", "photo.png", "none.csv"))


def test_the_pipeline_moves_with_its_data_and_is_not_overwritten():
    write({"project/port.csv": PORTS})
    assert cli("infer", "project", "--out", "project").exit_code == 0
    assert "--force" in cli("infer", "project", "--out", "project").output
    assert "left out" not in cli("infer", "project", "--out", "project", "--force").output
    shutil.move("project", "moved")
    assert load("-f", "moved/pipeline.yaml")["read"] == 2


@pytest.mark.parametrize("data", ["absent", "sqlite:///absent.db", "ftp://127.0.0.1/x"])
def test_absent_data_is_refused(data):
    assert cli("infer", data, "--out", "out").exit_code == 2
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,length\n,metres\nGull,40\nTern,70\n", "line 2 looks like a second row of the header"),
        ("Ship,,Size\nname,port,length\nGull,Arn,40\nTern,Bel,70\n", "line 2 looks like a second row of the header"),
        ("Here it is:\n```csv\nname,length\nGull,40\n```\n", "line 2 is a Markdown code fence"),
        ("name,length\nAuk,NA\nGull,40\nTern,70\n", ""),
        ('name,text\nGull,"a\n```\nb"\nTern,c\n', ""),
    ],
)
def test_a_second_header_row_and_a_markdown_fence_are_named(text, cause):
    write({"data/ship.csv": text})
    said = " ".join(cli("infer", "data", "--out", "out").output.split())
    assert cause in said if cause else "second row" not in said and "fence" not in said
