"""Sphinx's settings for the manual, which builds without a network."""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

from pygments.lexers import TextLexer
from sphinx.highlighting import lexers

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "stationwise"
author = "The stationwise developers"
release = version = installed_version(project)

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "command_help",
]
templates_path = ["_templates"]
default_role = "literal"
myst_heading_anchors = 4
myst_enable_extensions = ["deflist"]
smartquotes = False
# These would share a file with the functions of the same names, where case is ignored.
autosummary_filename_map = {f"stationwise.{name}": name for name in ("Average", "Indices")}
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
lexers["csv"] = TextLexer()

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
