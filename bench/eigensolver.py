"""Eigen's generalized eigensolver against the library's own."""

from functools import partial

import numpy as np
from fisherlda._runtime.native import core
from harness import Ratio, best_times, check_close, duration, table
from scipy.linalg import eigvalsh


def rows():
    for order in (16, 32, 48, 64, 96, 128, 256, 512):
        a, b = (np.cov(x) for x in np.random.default_rng(0).normal(size=(2, order, 3 * order)))
        jobs = {
            s: partial(core.eigenpairs, a, b, s)
            for s in (core.Eigensolver.EIGEN, core.Eigensolver.OWN)
        }
        for job in jobs.values():
            check_close(job()[0], eigvalsh(a, b)[::-1])
        eigen, own = best_times(jobs, 0.3, turns=3).values()
        yield order, duration(eigen), duration(own), Ratio(eigen / own)


def report():
    return table("The eigenproblem", ("order", "Eigen", "own", "ratio"), rows())
