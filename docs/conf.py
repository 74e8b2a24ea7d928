"""Sphinx settings."""

import mushstat

project = "mushstat"
author = "The mushstat developers"
copyright = "2027, the mushstat developers"
release = mushstat.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
default_role = "py:obj"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
html_theme = "furo"
