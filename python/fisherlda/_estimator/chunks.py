"""Adds a chunk of a stream to the fit of LDA or QDA."""

from collections.abc import Set
from functools import reduce
from typing import Any

import numpy as np

from .._input.data import Data
from .._input.labels import encode_labels
from .._input.settings import Settings
from .._runtime.util import Array, replace_with
from .gaussian_fit import GaussianFit
from .named_statistics import NamedStatistics
from .online import OnlineFit


def add_chunk(
    m: Any,
    data: Data,
    classes: Any,
    decay: float,
    settings: Settings,
    chunks: dict[bool, NamedStatistics],
) -> None:
    """`chunks` has the data's statistics once they are known, by whether they are per class.

    They are kept, in case another thread adds rows meanwhile.
    """
    listed = None
    if classes is not None:
        listed = encode_labels(list(classes) if isinstance(classes, Set) else classes)[0]
        if not len(listed):
            raise ValueError("classes is empty. List every label, or leave it out.")
        settings.spec(listed)

    def extended(fit: object) -> object:
        parts, declared, per_class = [], None, settings.needs.class_scatters
        if isinstance(fit, GaussianFit):
            m._check_inputs(fit, data.inputs)
            if (soon := _with_few_rows(m, fit, data, decay, listed, settings)) is not None:
                return soon
            parts.append(fit.named.decayed(decay))
            declared, per_class = fit.declared, fit.statistics.per_class
        if len(data.classes):
            if per_class not in chunks:
                chunks[per_class] = NamedStatistics.of(data, per_class, allow_single=True)
            parts.append(chunks[per_class])
        if listed is not None and declared is None:  # they come in as a chunk with no rows
            declared = listed
            parts.append(
                NamedStatistics.of(data.take(np.arange(0))._replace(classes=listed), per_class)
            )
        if listed is not None and declared is not None and declared.tolist() != listed.tolist():
            raise ValueError(f"classes={listed} is not the same as the earlier {declared}.")
        if not parts:
            return fit
        named = reduce(NamedStatistics.merged, parts)
        if declared is not None and len(named.classes) > len(declared):
            unknown = set(named.classes.tolist()) - set(declared.tolist())
            raise ValueError(f"The labels {sorted(unknown)} are not among the declared classes.")
        m._check_statistics(named.classes, named.native.per_class, settings)
        return GaussianFit.of(named, settings, declared=declared, parameters=m._parameters())

    replace_with(m, "_fit", extended)


def _with_few_rows(
    m: Any, fit: GaussianFit, data: Data, decay: float, listed: Array | None, settings: Settings
) -> GaussianFit | None:
    if listed is not None and (fit.declared is None or not np.array_equal(listed, fit.declared)):
        return None
    parts = {"settings": settings, "declared": fit.declared, "parameters": m._parameters()}
    if (after := OnlineFit.after(fit, data, decay, **parts)) is not None:
        m._check_statistics(fit.classes, False, settings)
    return after
