"""scikit-learn's own tests of discriminant analysis, run against our classes."""

import sys
from pathlib import Path

import pytest
import sklearn
from support import ROOT, run

# Each expected failure, and the row of docs/migrating.md that gives the reason.
DIFFERENCES = {
    "test_qda": "QDA with few rows, or a singular class",
    "test_raises_value_error_on_one_sample_per_class": "QDA with few rows, or a singular class",
    "test_lda_predict": '`transform` with `"lsqr"`, shrinkage with `"svd"`',
    "test_lda_transform": '`transform` with `"lsqr"`, shrinkage with `"svd"`',
    "test_qda_covariance_estimator": '`transform` with `"lsqr"`, shrinkage with `"svd"`',
    "test_lda_dtype_match[float32-float32]": "float32 input",
    "test_qda_regularization": "A constant or redundant column",
    "test_raises_value_error_on_same_number_of_classes_and_samples": "Classes of one row",
}

PLUGIN = f"""
import fisherlda, pytest
from sklearn import discriminant_analysis

for name in ("LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"):
    setattr(discriminant_analysis, name, getattr(fisherlda, name))

def pytest_collection_modifyitems(items):
    for item in items:
        if reason := {DIFFERENCES}.get(item.name) or {DIFFERENCES}.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
        if item.originalname == "test_qda_shrinkage_performance":
            item.add_marker(pytest.mark.skip("it wants a bad default QDA, on rows with no seed"))
"""


@pytest.mark.skipif(
    not sklearn.__version__.startswith("1.9."),
    reason="the differences are those from scikit-learn 1.9",
)
def test_it_passes_but_for_the_deliberate_differences(tmp_path):
    (tmp_path / "ours.py").write_text(PLUGIN)
    theirs = Path(sklearn.__file__).parent / "tests/test_discriminant_analysis.py"
    command = ["-m", "pytest", "-q", "-p", "ours", "-p", "no:cacheprovider", theirs]
    assert "46 passed, 2 skipped, 13 xfailed" in run(sys.executable, *command, cwd=tmp_path)


@pytest.mark.parametrize("row", sorted(set(DIFFERENCES.values())))
def test_each_difference_is_in_the_manual(row):
    assert f"\n| {row}" in (ROOT / "docs/migrating.md").read_text("utf-8")
