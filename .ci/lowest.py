"""Print pip constraints that pin what users install to the lowest versions in pyproject.toml."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))[
    "project"
]
for requirement in (*project["dependencies"], *project["optional-dependencies"]["plot"]):
    name, lowest = requirement.split(">=")
    print(f"{name}=={lowest.split(',')[0]}")
