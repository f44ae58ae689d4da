import sys

sys.modules["sklearn"] = None  # its inherited docstrings link to pages of its own manual

project = "fisherlda"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "code"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "tuple"}
