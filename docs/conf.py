"""Settings for Sphinx. All pages but the contents and the docstrings are plain Markdown."""

from importlib.metadata import version as installed_version

project = "spikeising"
release = installed_version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
default_role = "code"
myst_heading_anchors = 3
# Types such as "ndarray, shape (n_bins, n_units)" are text, and not names to link.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
