"""A searchlight's spheres, against nilearn's and against all the distances."""

import nibabel
import numpy as np
import pytest
from fisherlda import LinearDiscriminantAnalysis as LDA
from fisherlda import TooLargeError, decoding
from hypothesis import given, settings
from hypothesis import strategies as st
from nilearn.decoding import SearchLight
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as TheirLDA
from support import close


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.floats(0, 9), st.integers(0, 99))
def test_spheres_hold_the_voxels_within_the_radius(shape, radius, seed):
    random = np.random.default_rng(seed)
    mask, affine = np.asfortranarray(random.random(shape) < 0.7), np.eye(len(shape) + 1)
    mask.flat[0] = True
    affine[:-1] += random.normal(size=affine[:-1].shape)
    places = nibabel.affines.apply_affine(affine, np.argwhere(mask))
    expected = [np.flatnonzero(row <= radius).tolist() for row in cdist(places, places)]
    assert [own.tolist() for own in decoding.neighbours(mask, radius, affine)] == expected


@pytest.mark.filterwarnings("ignore:Use a custom estimator")
@pytest.mark.parametrize("radius", [4, 5.6])
def test_a_searchlight_on_an_image_equals_nilearn_s(radius):
    random, y = np.random.default_rng(0), np.arange(40) % 2
    affine = np.array([[0, -2.0, 0, 30], [2, 0, 0, -7], [0, 0, 4, 1], [0, 0, 0, 1]])
    inside, volumes = random.random((5, 4, 3)) < 0.7, random.normal(size=(5, 4, 3, 40))
    mask = nibabel.Nifti1Image(inside.astype(np.uint8), affine)
    theirs = SearchLight(mask, radius=radius, estimator=TheirLDA("lsqr", 0.2), cv=2)
    theirs.fit(nibabel.Nifti1Image(volumes, affine), y)
    spheres = decoding.neighbours(mask, radius)
    ours = decoding.searchlight(LDA(shrinkage=0.2), volumes[inside].T, y, spheres, cv=2)
    close(ours.mean, theirs.scores_[inside])


def test_the_surface_is_inside_however_it_rounds():
    assert len(decoding.neighbours(np.ones(7), 0.3, np.diag([0.1, 1]))[3]) == 7


def test_errors_name_their_cause():
    for arguments, message in (
        ((np.zeros((2, 2)), 1), "no voxels"),
        (([1, np.nan], 1), "NaN"),
        (("mask.nii", 1), "nibabel.load"),
        (([1, 1], -1), "'radius' parameter"),
        ((np.ones((2, 2, 2)), 1, np.eye(3)), r"shape \(4, 4\)"),
        ((np.ones((2, 2, 2)), 1, np.zeros((4, 4))), "flatten"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            decoding.neighbours(*arguments)
    X, y, spheres = np.eye(20), np.arange(20) % 2, decoding.neighbours(np.ones(12), 1)
    with pytest.raises(ValueError, match="12 voxels, and X has 20"):
        decoding.searchlight(LDA(), X, y, spheres)
    with pytest.raises(TypeError, match="X is an image"):
        decoding.searchlight(LDA(), nibabel.Nifti1Image(np.ones((2, 2, 3, 20)), None), y, spheres)
    with pytest.raises(TooLargeError, match="smaller radius"):
        decoding.neighbours(np.ones((80, 80, 80)), 100)
