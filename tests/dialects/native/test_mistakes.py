"""Mistakes come all at once, each with its line and a likely fix, and nothing is written."""

import re

import pytest

from tests.support import export, load, write

pytestmark = pytest.mark.usefixtures("workdir")


def check(text):
    """Each line with a mistake ends in a comment, which has words of the message and of the fix."""
    write({"pipeline.yaml": text, "bins.csv": "code,colour,n,next\na,red,1,a\n"})
    said = load("-f", "pipeline.yaml", exit=2)["output"]
    problems = {int(line): rest for line, rest in re.findall(r"pipeline\.yaml:(\d+): (.*\n?(?:  .*)?)", said)}
    wanted = {n: line.partition("# ")[2].split(" / ") for n, line in enumerate(text.splitlines(), 1) if "# " in line}
    assert problems.keys() == wanted.keys(), said
    assert [(n, word) for n, words in wanted.items() for word in words if word not in problems[n]] == [], said
    assert export() == []


def test_in_the_form_of_the_file():
    check("""
structs:
  bins:
    path: bins.csv
    columns:
      n: integer  # no type / 'int'
      next: vector(0)  # 1 to 4096
    vertices:
      - label: Bin  # key / required
        propertis: [n]  # unknown key / 'properties'
        merge: {n: summ}  # 'sum'
    edges:
      - label: NEXT
        from: code  # one label / {Label: column}
        to: {Bin: next}
        properties: n  # [name]
""")


def test_against_the_columns():
    check("""
structs:
  bins:
    path: bins.csv
    columns: {colur: text}  # no column / 'colour'
    where: n  || 'x'  # true or false
    vertices:
      - label: Bin
        key: code
        properties:
          a: uper(colour)  # no function / 'upper'
          b: n * 2  # 'n' is text / columns: {n: int}
          c: hr  # {constant: hr}
          d: upper(colour  # no SQL expression
          e: sum(n)  # merge
          f: item.sku  # each
          n: n
        merge: {n: sum}  # columns: {n: int}
        indexes: [nn]  # no property / 'n'
    edges:
      - label: NEXT
        from: {Binn: code}  # vertex label / 'Bin'
        to: {Bin: nxt}  # 'next'
""")


def test_in_the_inputs():
    check("""
structs:
  a:  # has no input / `path`
    vertices: [{label: A, key: id}]
  b:  # several inputs
    {path: bins.csv, table: bins, vertices: [{label: B, key: id}]}
  c:  # needs a `url`
    {table: bins, vertices: [{label: C, key: id}]}
  d: {path: bins.csv}  # neither `vertices` nor `edges`
""")


def test_settings_that_do_not_fit_the_input():
    check("""
structs:
  bins:
    path: bins.csv
    records: bins  # format delimited
    schema: sales  # .schema: / csv input
    vertices: [{label: Bin, key: code}]
""")


def test_one_property_with_two_types():
    check("""
structs:
  bins:
    path: bins.csv
    vertices:
      - {label: Box, key: code, properties: [n]}
      - {label: Box, key: code, properties: {n: 4}}  # text / int64 / agree
""")


def test_one_label_with_two_keys():
    check("""
structs:
  bins:
    path: bins.csv
    vertices:
      - {label: Bin, key: code}
      - {label: Bin, key: colour}  # has the key code / same `key`
""")
