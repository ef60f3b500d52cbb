"""What no linter sees: references by name, and the names of classes."""

import ast
import re
from collections import Counter
from pathlib import Path
from pkgutil import resolve_name

import infogeo
from infogeo.methods import REGISTRY

NODES = [
    node
    for path in sorted(Path(infogeo.__file__).parent.rglob("*.py"))
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
]
TEXTS = [node.value for node in NODES if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def test_every_reference_by_name_resolves():
    """A name that an f-string builds shows here as a fragment, and fails."""
    references = {text for text in TEXTS if re.fullmatch(r"infogeo\.[\w.:]*", text)}
    assert len(references) > 30
    for reference in references:
        resolve_name(reference)


def test_every_registered_method_solves_or_fits():
    for entry in REGISTRY.values():
        method = entry.method()
        assert callable(resolve_name(method.solver or method.fitter))


def test_no_class_name_is_used_twice():
    names = Counter(node.name.lstrip("_") for node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
