"""Recordings for the tests of decoding."""

import numpy as np


def recording(n=60, d=6, times=3, k=2, seed=0, effect=0.6):
    """In volts, off centre, with correlated channels and unequal classes."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % (k + 1) % k)
    X = random.normal(size=(n, d, times)) + effect * random.normal(size=(k, d, times))[y] + 3
    return 1e-6 * (X + 0.5 * np.roll(X, 1, axis=1)), y


def orders_within(folds, n, count, seed=0):
    """Row orders that keep each trial in its test fold."""
    random, orders = np.random.default_rng(seed), np.tile(np.arange(n), (count, 1))
    for _, test in folds:
        orders[:, test] = random.permuted(orders[:, test], axis=1)
    return orders
