project = "fisherlda"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "code"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "_MetadataRequester,tuple"}
autodoc_default_options["exclude-members"] = ",".join(
    f"set_{method}_request" for method in ("fit", "partial_fit", "score")
)
