"""Sphinx's settings for the manual. `python3 run.py docs` builds it."""

from importlib import metadata

project = "Pendula"
release = metadata.version("pendula")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = "Pendula"
html_logo = "../assets/icon.svg"
html_show_copyright = False
html_copy_source = False

myst_heading_anchors = 3  # so that the pages' links to headings work as they do in a repository

default_role = "code"  # for the docstrings' backticks
smartquotes = False  # so that a quoted value can be copied
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings say what each argument takes
add_module_names = False
toc_object_entries_show_parents = "hide"
