"""Every public name has a docstring, and that of an array states the shape that it has."""

import ast
import inspect
import re
import textwrap
from functools import cache
from importlib import import_module
from itertools import pairwise

import fisherlda
import numpy as np
import pandas as pd
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import decoding, diagnostics
from support import blobs

MODULES = [fisherlda] + [
    import_module(f"fisherlda.{name}")
    for name in ("dask", "decoding", "diagnostics", "export", "plot")
]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if not name.startswith("_")
}

# Sizes that all differ, so that a shape with the wrong names does not match.
N, D, K = 80, 6, 4
SIZES = {"n_samples": N, "n_features": D, "n_classes": K, "n_axes": K - 1, "n": N, "d": D, "K": K}
# Such as (n_classes,), (K, d + 1) or (n_folds, tasks...).
AXIS = r"(?:\w+(?: [+-] 1)?|\w*\.\.\.)"
SHAPE = re.compile(rf"\(({AXIS},|{AXIS}(?:, {AXIS})+|\w+\.\.\.)\)")


def is_ours(cls):
    return cls.__module__.startswith("fisherlda")


def shapes_in(doc):
    return [shape.rstrip(",").split(", ") for shape in SHAPE.findall(" ".join(doc.split()))]


def matches(axes, shape):
    """A name that is not in SIZES matches any size, and "..." any further axes."""
    if axes[-1].endswith("..."):
        axes, shape = axes[:-1], shape[: len(axes) - 1]

    def size_of(axis, otherwise):
        name, _, change = axis.replace(" ", "").replace("-", "+-").partition("+")
        size = int(name) if name.isdigit() else SIZES.get(name)
        return otherwise if size is None else size + int(change or 0)

    return len(axes) == len(shape) and tuple(map(size_of, axes, shape)) == shape


def field_docs(cls):
    """The string under each annotated name in the class's body, which is what Sphinx reads."""
    if not inspect.get_annotations(cls):
        return {}
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    return {
        field.target.id: after.value.value if isinstance(after, ast.Expr) else ""
        for field, after in pairwise([*body, None])
        if isinstance(field, ast.AnnAssign)
    }


@cache
def members(cls):
    """The docstring and the annotation of each public member that it has from a class of ours."""
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        for name, member in vars(base).items():
            function = inspect.unwrap(getattr(member, "fget", member))
            found[name] = function.__doc__, getattr(function, "__annotations__", {}).get("return")
        for name, doc in field_docs(base).items():
            found[name] = doc, inspect.get_annotations(base).get(name)
    return {name: member for name, member in found.items() if not name.startswith("_")}


def fault_of(doc, annotation):
    if not (doc or "").strip():
        return "no docstring"
    return "no shape" if re.search("ndarray|Array", str(annotation)) and not shapes_in(doc) else ""


def faults_of_members(cls):
    return {name: fault for name, member in members(cls).items() if (fault := fault_of(*member))}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_and_their_members_have_docstrings(name):
    value = PUBLIC[name]
    assert not fault_of(value.__doc__, getattr(value, "__annotations__", {}).get("return"))
    if isinstance(value, type):
        assert faults_of_members(value) == {}


@cache
def examples():
    """Each estimator after a fit, and each kind of result, with as many attributes as can be."""
    X, y = blobs(N, D, K)
    frame, trials = pd.DataFrame(X).add_prefix("x"), np.stack([X, X**2], axis=-1)
    found = {}
    for name, cls in PUBLIC.items():
        if isinstance(cls, type) and hasattr(cls, "fit"):
            parameters = inspect.signature(cls).parameters
            if "base_estimator" in parameters:
                found[name] = cls(LDA()).fit(trials, y)
            else:
                m = cls(store_covariance=True) if "store_covariance" in parameters else cls()
                found[name] = m.fit(frame, np.c_[y, y] if "estimator" in parameters else y)
    m, steps = LDA().fit(frame, y), found["fisherlda.StepwiseSelector"].steps_
    summary, course = m.summary(frame, y), decoding.sliding(m, trials, y, permutations=50)
    return found | {
        "predictor": m.predictor(),
        "statistics": fisherlda.ClassStatistics(per_class=True).update(frame, y),
        "tuned QDA": fisherlda.QuadraticDiscriminantAnalysis(shrinkage="tuned").fit(X, y),
        "steps": steps,
        "step": steps[0],
        "summary": summary,
        "F test": summary.tests["Wilks"],
        "axis test": summary.axis_tests[0],
        "Box": summary.box_m,
        "Mardia": diagnostics.mardia(X, y)[0],
        "sliding": course,
        "cluster": course.clusters()[0],
        "group": decoding.group([course, course]),
        "pairwise": decoding.pairwise(m, trials, y, permutations=3),
        "searchlight": decoding.searchlight(m, trials, y, [[0, 1], [2]]),
    }


def test_every_public_class_has_an_example():
    classes = {c for c in PUBLIC.values() if isinstance(c, type) and not issubclass(c, Exception)}
    assert classes <= set(map(type, examples().values()))


def test_attributes_are_documented_with_the_shapes_that_they_have():
    faults, arrays = {}, 0
    for title, example in examples().items():
        documented = members(type(example))
        faults |= {(title, name): fault for name, fault in faults_of_members(type(example)).items()}
        for name in getattr(example, "__dict__", ()):
            if re.fullmatch(r"[a-z].*_", name) and name not in documented:
                faults[title, name] = "set by fit, and not declared in the class"
        for name, (doc, _) in documented.items():
            value = getattr(example, name, None)
            for array in value if isinstance(value, (list, tuple)) else [value]:
                if isinstance(array, np.ndarray):
                    arrays += 1
                    if not any(matches(axes, array.shape) for axes in shapes_in(doc or "")):
                        faults[title, name] = f"its shape is {array.shape}"
    assert faults == {}
    assert arrays > 100
