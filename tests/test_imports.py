import ast

from tests.support import ROOT


def test_no_module_imports_a_test_module():
    """What tests share belongs in a helper module or a conftest.py."""
    files = list((ROOT / "tests").rglob("*.py"))
    test_modules = {each.stem for each in files if each.stem.startswith("test_")}
    found = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        if any(test_modules & {*f"{getattr(node, 'module', '')}.{each.name}".split(".")} for each in node.names)
    ]
    assert found == []
