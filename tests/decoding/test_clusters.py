"""Clusters and groups: against SciPy and MNE, their false alarms, and their power."""

import pickle
from dataclasses import replace
from itertools import product

import mne
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import decoding
from fisherlda.decoding import DecodingResult
from scipy import ndimage, sparse
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneGroupOut
from support import close
from threadpoolctl import threadpool_limits


def result(maps, chance=0.5):
    """The first map is the observed one."""
    return DecodingResult(maps[:1], maps[1:], "roc_auc", chance, False)


def smooth_maps(count, shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, *shape))
    return 0.5 + 0.1 * ndimage.gaussian_filter(noise, (0, *[1] * len(shape)))


@pytest.mark.numerical
@pytest.mark.parametrize("shape", [(70,), (13, 17), (5, 1, 6, 7)])
@pytest.mark.parametrize("threshold", [0.05, 0.3])
@pytest.mark.parametrize("has_ties", [False, True])
def test_clusters_equal_scipy_s(shape, threshold, has_ties):
    maps = smooth_maps(61, shape)
    maps[0] += 0.02
    maps = np.round(maps * 128) / 128 if has_ties else maps
    excess = maps - np.quantile(maps, 1 - threshold, axis=0)

    def patches(own):
        labels, count = ndimage.label(own > 1e-12)
        return [(labels == c + 1, own[labels == c + 1].sum()) for c in range(count)]

    largest = np.array([max([0, *(mass for _, mass in patches(own))]) for own in excess[1:]])
    expected = {mask.tobytes(): mass for mask, mass in patches(excess[0])}
    found = result(maps).clusters(threshold)
    assert len(found) == len(expected) > 0
    for mask, mass, pvalue in found:
        close(mass, expected[mask.tobytes()])
        assert (mask.shape, pvalue) == (shape, (1 + (largest >= mass - 1e-12).sum()) / 61)
    assert [c.pvalue for c in found] == sorted(c.pvalue for c in found)


@pytest.mark.numerical
def test_clusters_on_a_graph_equal_those_of_mne():
    maps = smooth_maps(40, (30, 12))
    graph = sparse.random(30, 30, 0.05, random_state=0)  # its edges run one way
    whole = mne.stats.combine_adjacency((graph + graph.T).sign(), 12)
    excess = (maps[0] - np.quantile(maps, 0.7, axis=0)).ravel()
    masses, places = mne.stats.permutation_cluster_1samp_test(
        np.array([excess, excess]),
        threshold=1e-12,
        n_permutations=1,
        tail=1,
        stat_fun=lambda x: x[0],
        adjacency=whole,
        verbose="ERROR",
    )[:2]
    expected = {tuple(sorted(own)): masses[own].sum() for (own,) in places}
    for adjacency in (graph, whole, graph.toarray() > 0, list(graph.tolil().rows)):
        found = result(maps).clusters(0.3, adjacency)
        assert len(found) == len(expected) > 3
        for mask, mass, _ in found:
            close(mass, expected[tuple(np.flatnonzero(mask))])


SLICE = np.add.outer(np.arange(10), np.arange(11)) > 2
SPHERES = decoding.neighbours(SLICE, 1)


def analysed(kind, random, permutations, effect=0.0, n=24):
    """One subject, whose noise is smooth in time or in space."""
    y = random.permutation(np.arange(n) % 2)
    options = {"cv": 2, "scoring": "roc_auc", "permutations": permutations, "random_state": random}
    shift = effect * y[:, None, None]
    if kind == "searchlight":
        X = ndimage.gaussian_filter(random.normal(size=(n, *SLICE.shape)), (0, 0.5, 0.5)) + shift
        return decoding.searchlight(LDA(shrinkage=0.5), X[:, SLICE], y, SPHERES, **options)
    times = 40 if kind == "sliding" else 12
    X = ndimage.gaussian_filter1d(random.normal(size=(n, 3, times)), 0.8) + shift
    return getattr(decoding, kind)(LDA(shrinkage=0.5), X, y, **options)


def is_found(r):
    return any(cluster.pvalue <= 0.05 for cluster in r.clusters()[:1])


KINDS = ["sliding", "generalizing", "searchlight"]


@pytest.mark.parametrize("kind", KINDS)
def test_false_alarms_come_at_the_stated_rate(kind):
    """The bounds are about three standard errors from 5%."""
    random = np.random.default_rng(0)
    subjects = [analysed(kind, random, 99) for _ in range(600)]
    assert 0.023 < np.mean([is_found(r) for r in subjects]) < 0.077
    groups = [decoding.group(subjects[s : s + 2], 199, s) for s in range(0, 600, 2)]
    assert 0.012 < np.mean([is_found(g) for g in groups]) < 0.088
    assert 0.012 < np.mean([g.corrected_pvalues.min() <= 0.05 for g in groups]) < 0.088


@pytest.mark.parametrize("kind", KINDS)
def test_false_alarms_of_flipped_signs_come_at_the_stated_rate(kind):
    random = np.random.default_rng(1)
    groups = [
        decoding.group([analysed(kind, random, 0) for _ in range(9)], 199, random)
        for _ in range(300)
    ]
    assert 0.012 < np.mean([is_found(g) for g in groups]) < 0.088


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("subjects", [1, 6])
def test_a_weak_broad_effect_is_found_where_the_maximum_misses_it(kind, subjects):
    random, found = np.random.default_rng(2), []
    effect = 0.2 / subjects**0.35
    for _ in range(60):
        results = [analysed(kind, random, 99, effect, 60) for _ in range(subjects)]
        r = decoding.group(results, 199) if subjects > 1 else results[0]
        found.append((is_found(r), r.corrected_pvalues.min() <= 0.05))
    by_cluster, by_maximum = np.transpose(found)
    assert (by_cluster & ~by_maximum).sum() >= 5 + (by_maximum & ~by_cluster).sum()


@pytest.mark.numerical
@pytest.mark.filterwarnings("ignore:A subject has only")
def test_a_group_averages_one_permutation_of_each_subject():
    subjects = [smooth_maps(count, (3, 100), count) for count in (3, 4, 5)]
    g = decoding.group({f"s{len(maps)}": result(maps) for maps in subjects}, 500)
    close(g.scores, [maps[0] for maps in subjects])
    possible = np.array([np.mean(own, axis=0) for own in product(*(m[1:] for m in subjects))])
    gaps = np.abs(g.null_scores[:, None] - possible).max(axis=(2, 3))
    assert gaps.min(axis=1).max() < 1e-15
    assert np.bincount(gaps.argmin(axis=1), minlength=24).min() > 8
    with threadpool_limits(1):
        again = decoding.group(map(result, subjects), 500)
    assert np.array_equal(pickle.loads(pickle.dumps(again)).null_scores, g.null_scores)
    assert "3 subjects" in repr(g)


def test_without_permutations_a_group_flips_signs_about_each_chance_level():
    scores, chances = np.array([0.6, 0.9, 0.45]), np.array([0.5, 0.7, 0.5])
    g = decoding.group([result(np.array([[s]]), c) for s, c in zip(scores, chances, strict=True)])
    signs = np.array(list(product([-1, 1], repeat=3)))
    close(np.unique(g.null_scores), np.sort((chances + signs * (scores - chances)).mean(axis=1)))
    close(g.pvalues, [0.25], 0.1)


def subject(classes=2, **options):
    X = np.random.default_rng(classes).normal(size=(60, 3, 2))
    return decoding.sliding(LDA(), X, np.arange(60) % classes, **options)


@pytest.mark.parametrize("permutations", [0, 50])
def test_a_group_refuses_different_numbers_of_classes_unless_chance_is_the_same(permutations):
    two, three = (subject(k, permutations=permutations) for k in (2, 3))
    unrecorded = replace(two, n_classes=None)
    with pytest.raises(ValueError, match="Result 2 has 3 classes, and result 1 has 2"):
        decoding.group([unrecorded, two, three])
    assert decoding.group([three, three]).n_classes == 3
    g = decoding.group(subject(k, permutations=permutations, scoring="roc_auc_ovr") for k in (2, 3))
    assert g.n_classes is None
    close(g.chance, 0.5, 0.03)


def test_a_searchlight_s_centres_touch_those_in_their_spheres():
    r = analysed("searchlight", np.random.default_rng(0), 39)
    volume = np.zeros(SLICE.shape, bool)
    volume[SLICE] = r.mean > np.quantile([r.mean, *r.null_scores], 0.8, axis=0) + 1e-12
    labels, count = ndimage.label(volume)
    assert {c.mask.tobytes() for c in r.clusters(0.2)} == {
        (labels[SLICE] == c + 1).tobytes() for c in range(count)
    }
    assert count < len(r.clusters(0.2, [[]] * SLICE.sum()))


def test_errors_name_their_cause():
    maps = smooth_maps(61, (8,))
    r, bare = result(maps), result(maps[:1])
    X, y = np.random.default_rng(0).normal(size=(20, 4)), np.arange(20) % 2
    light = decoding.searchlight(LDA(), X, y, [[0, 3], [1, 2]], permutations=9)
    for call, message in (
        (bare.clusters, "without permutations"),
        (light.clusters, "Pass adjacency"),
        (lambda: r.clusters(2), "'threshold' parameter"),
        (lambda: r.clusters(adjacency=sparse.eye(5)), "for 5 places"),
        (lambda: r.clusters(adjacency=[[9]] * 8), "from 0 to 7"),
        (lambda: decoding.group([light, decoding.searchlight(LDA(), X, y, [[0], [1]])]), "spheres"),
        (lambda: decoding.group([]), "empty"),
        (lambda: decoding.group(r), "list or dict"),
        (lambda: decoding.group([r, bare]), "Result 1 has no permutations"),
        (lambda: decoding.group([r, result(maps[:, :5])]), r"Result 1 has tasks of shape \(5,\)"),
        (lambda: decoding.group([result(maps[:1], np.nan)]), "chance level"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            call()
    with pytest.warns(UserWarning, match="only 9 permutations"):
        decoding.group([result(maps[:10])] * 2)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
@pytest.mark.parametrize("design", ["pairs", "pseudo-trials", "runs"])
def test_flipped_signs_find_nothing_in_noise_with_unequal_classes(design, scoring):
    random, options = np.random.default_rng(0), {"scoring": scoring}
    y = np.repeat([0, 1, 2], [60, 20, 20]) if design == "pairs" else np.repeat([0, 1], [245, 55])
    if design == "pseudo-trials":
        options["average"] = 4
    elif design == "runs":
        y = np.concatenate([np.arange(200) % 4 == 0, np.arange(20) % 10 == 0])
        options |= {"cv": LeaveOneGroupOut(), "groups": np.arange(220) // 100}
    analysis = decoding.pairwise if design == "pairs" else decoding.sliding
    X = random.normal(size=(10, 20, len(y), 2, 10))
    groups = [decoding.group([analysis(LDA(), x, y, **options) for x in own], 199) for own in X]
    assert sum(map(is_found, groups)) <= 1
    guess = analysis(DummyClassifier(), X[0, 0, ..., :1], y, **options)
    close(groups[0].chance, np.nanmean(guess.mean), 0.02)
