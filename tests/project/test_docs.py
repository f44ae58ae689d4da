"""The examples, and the code in the README, the manual and the docstrings, all run."""

import doctest
import importlib
import pkgutil
import re
import sys

import fisherlda
import pytest
from support import ROOT, run, run_python, shared_path

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    "quickstart": "test accuracy: 0.9",
    "iris": "32.1919292",
    "wine": "9.08174",
    "watermelon watermelon.csv": "0.19454125 0.98089434",
    "text_columns stars.csv": "LinearDiscriminantAnalysis: accuracy 0.9",
    "wide srbct_train.csv srbct_test.csv": "accuracy 0.",
    "few_shot quotes.npz": "AUROC of rejection 0.",
    "emg emg.npz": "adapting: accuracy 0.",
    "p300 p300_day1.npz p300_other.npz": "a cluster from 0.",
    "haxby haxby.npz": "96 whole blocks",
    "templates": "4 of 4 bytes",
    "report": "selection cross-validated is 0.0",
    "fisherfaces": "dimensions: 0.9",
    "boundaries": "Kernel: cross-validated accuracy 0.9",
    "realtime": "step 200: adapting 1.00",
    "parquet": "400,000 rows",
    "parquet --dask": "400,000 rows",
}


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize("command", EXAMPLES)
def test_example(command, tmp_path):
    name, *arguments = command.split()
    arguments = [shared_path(a) if a.endswith((".csv", ".npz")) else a for a in arguments]
    assert EXAMPLES[command] in run(
        sys.executable, ROOT / f"examples/{name}.py", *arguments, cwd=tmp_path
    )


def test_every_example_is_listed():
    assert {p.stem for p in ROOT.glob("examples/*.py")} == {c.split()[0] for c in EXAMPLES}


@pytest.mark.parametrize("page", [p for p in PAGES if code_of(p)], ids=lambda p: p.name)
def test_the_code_on_a_page_runs(page, tmp_path):
    assert run_python(code_of(page) + "print('done')", cwd=tmp_path).endswith("done\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_docstrings():
    names = [m.name for m in pkgutil.walk_packages(fisherlda.__path__, "fisherlda.")]
    modules = [importlib.import_module(name) for name in names if "._fisherlda_" not in name]
    results = [doctest.testmod(module) for module in [fisherlda, *modules]]
    assert sum(r.attempted for r in results) > 20
    assert not any(r.failed for r in results)
