"""Eigen's generalized eigensolver against the library's own."""

from functools import partial

import numpy as np
from fisherlda._runtime.native import core
from harness import Ratio, best_times, check_close, duration, table
from scipy.linalg import eigvalsh


def solve(a, b, way):
    core.force_paths(**{way: core.Path.own_eigensolver})
    spectrum = core.eigenpairs(a, b)
    core.force_paths()
    return spectrum


def rows():
    for order in (16, 32, 48, 64, 96, 128, 256, 512):
        a, b = (np.cov(x) for x in np.random.default_rng(0).normal(size=(2, order, 3 * order)))
        jobs = {way: partial(solve, a, b, way) for way in ("off", "on")}
        for job in jobs.values():
            check_close(job()[0], eigvalsh(a, b)[::-1])
        eigen, own = best_times(jobs, 0.3, turns=3).values()
        yield order, duration(eigen), duration(own), Ratio(eigen / own)


def report():
    return table("The eigenproblem", ("order", "Eigen", "own", "ratio"), rows())
