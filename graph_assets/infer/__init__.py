"""Guesses a graph from files or a SQL database, and writes a pipeline that loads it."""

from pathlib import Path

from graph_assets.errors import ConfigError, Problem
from graph_assets.infer.exports import exported_elements
from graph_assets.infer.files import file_tables
from graph_assets.infer.headers import header_of
from graph_assets.infer.model import Guess
from graph_assets.infer.relations import related_elements
from graph_assets.infer.review import predict_rejects, reconcile
from graph_assets.infer.scratch import temporary_scratch
from graph_assets.infer.writing import FILE, write_pipeline


def infer(
    data: str, out: Path, encoding: str = "utf-8", *, schema: str | None = None, overwrite: bool = False
) -> Guess:
    """`data` is a file, a folder or a database's URL, and `schema` a schema of that database."""
    if (out / FILE).exists() and not overwrite:
        raise ConfigError(Problem(str(out), f"already has a {FILE}", "Pass --force to replace it."))
    guess = Guess()
    with temporary_scratch() as scratch:
        if "://" in data or data.startswith(("jdbc:", "${")):
            from graph_assets.infer.database import database_tables

            tables = database_tables(data, schema, out, scratch, guess)
        else:
            tables = file_tables(Path(data), out, encoding, scratch, guess)
        headers = {each: header for each in tables if (header := header_of(each.columns))}
        guess.elements += exported_elements(headers, scratch, guess)
        guess.elements += related_elements([each for each in tables if each not in headers], scratch, guess)
        reconcile(guess)
        for element in guess.elements:
            predict_rejects(element, scratch, guess)
    if not guess.elements:
        problems = [Problem("", each) for each in guess.checks]
        raise ConfigError(*problems, Problem("", "nothing was found that could be a vertex"))
    guess.forget_unused()
    write_pipeline(guess, out)
    return guess
