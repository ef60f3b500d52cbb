"""Sphinx settings: ``sphinx-build -W docs docs/_build``."""

import infogeo

project = "infogeo"
copyright = "2027, the infogeo developers"
release = infogeo.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_theme = "furo"
html_title = "infogeo"
napoleon_attr_annotations = False
