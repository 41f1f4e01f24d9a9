import ast
from collections import defaultdict
from pathlib import Path

import gograph

PACKAGE = Path(gograph.__file__).parent


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_type_checkers_see_what_python_does():
    tree = ast.parse((PACKAGE / "__init__.py").read_bytes())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert sorted(seen) == dir(gograph)
    assert seen.pop("metrics") == "gograph" and callable(gograph.metrics.fmax)
    assert seen == {name: getattr(gograph, name).__module__ for name in seen}
