from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.dialects.documents import MAX_DEPTH, load_json, load_yaml
from graph_assets.errors import ConfigError


def problem_of(load, text):
    with pytest.raises(ConfigError) as raised:
        load(text, "f")
    (problem,) = raised.value.problems
    return problem


@pytest.mark.parametrize(
    ("text", "place", "fix"),
    [
        ('{"é": 1,\n "b": 2,}', "f:2:8", "Remove this comma"),
        ('{"a": 1\n "b": 2}', "f:2:2", "comma missing"),
        ("// ports\n{}", "f:1:1", "no comments"),
        ("{'a': 1}", "f:1:2", "double quotes"),
        ('{"path": "C:\\data"}', "f:1:13", "backslash"),
    ],
)
def test_json_mistakes_have_a_place_and_a_fix(text, place, fix):
    problem = problem_of(load_json, text)
    assert problem.place == place
    assert fix in problem.fix


@pytest.mark.parametrize("load", [load_json, load_yaml])
def test_nesting_is_limited(load):
    assert load("[" * MAX_DEPTH + "]" * MAX_DEPTH, "f")
    assert load(f'"{"[" * 1000}"', "f") == "[" * 1000
    problem = problem_of(load, "[" * 500)
    assert problem.place == f"f:1:{MAX_DEPTH + 1}"
    assert "nested" in problem.message
    assert problem_of(load, "[" * 100_000)


def test_aliases_and_merges_work():
    assert load_yaml("a: &x {b: 1}\nc: {<<: *x, d: 2}", "f") == {"a": {"b": 1}, "c": {"b": 1, "d": 2}}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)), "aliases"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "nested"),
        ("&a [*a]", "its own anchor"),
        ("a: 1\nb: a\na: 2", "'a' is given twice"),
        ("a: 2024-13-45", "looks like a date"),
        ("a:\n\tb: 1", "not tabs"),
        ("é: \x01", "f:1:4"),
    ],
)
def test_yaml_refusals(text, words):
    assert words in str(problem_of(load_yaml, text))


def test_untyped_yaml_keeps_text():
    assert load_yaml("yes: +0700\t# zone\nblank:", "f", typed=False) == {"yes": "+0700", "blank": ""}


@pytest.mark.parametrize("load", [load_json, load_yaml])
def test_messages_do_not_quote_the_text(load):
    assert "hunter2" not in str(problem_of(load, '{"password": "hunter2" "user": 1}'))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"[]{}:,-?\"'\\\n\t #é1a", "&a ", "*a", "<<", ": ", "!!int ", "!!bool ", "---"])))
def test_any_text_loads_or_is_refused(pieces):
    for load in (load_json, load_yaml):
        with suppress(ConfigError):
            load("".join(pieces), "f")


@pytest.mark.parametrize("text", ["a:\xa01\nb: 2", "a:\n\xa0\xa0b: 2", "a:\n  b:\xa02", "a:\n  -\xa0b", "a: b\xa0"])
def test_a_no_break_space_in_yaml_is_named(text):
    with pytest.raises(ConfigError, match="no-break space"):
        load_yaml(text, "f")


def test_a_no_break_space_is_named_in_json_and_is_data_inside_text():
    with pytest.raises(ConfigError, match="no-break space"):
        load_json('{"a":\xa01}', "f")
    assert load_yaml('a: "\xa0"\nb: x\xa0y', "f") == {"a": "\xa0", "b": "x\xa0y"}
