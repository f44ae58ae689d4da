"""The interface of the extension modules, one of which `_native` loads."""

from collections.abc import Callable, Sequence
from enum import Enum, IntEnum
from os import PathLike
from typing import Any, ClassVar, Literal, TypeAlias, overload

from numpy.typing import NDArray
from typing_extensions import Self

_Array: TypeAlias = NDArray[Any]
_AnyRows: TypeAlias = _Array | Rows
_Splits: TypeAlias = list[tuple[_Array | None, _Array]]
_Fields: TypeAlias = dict[str, Any]

eigen_version: str

class TooLargeError(MemoryError, ValueError): ...
class ClassError(Exception): ...

class Kind(IntEnum):
    LINEAR = 1
    QUADRATIC = 2
    MAPPED = 3
    STATISTICS = 4

class KernelShape(Enum):
    LINEAR = ...
    RBF = ...
    POLYNOMIAL = ...

class Gamma(Enum):
    TUNED = ...
    BY_VARIANCE = ...
    BY_WIDTH = ...

class Basis(Enum):
    SPLINES = ...
    MONOMIALS = ...

class Output(IntEnum):
    PROBABILITIES = ...
    LOG_PROBABILITIES = ...
    DECISIONS = ...
    PROJECTION = ...
    DISTANCES = ...
    NOVELTY = ...
    LABELS = ...
    TOP = ...

class Target(Enum):
    identity = ...
    diagonal = ...

class Shrinkage(Enum):
    FIXED = ...
    OAS = ...
    LEDOIT_WOLF = ...
    TUNED = ...
    AUTOMATIC = ...

class Scoring(Enum):
    accuracy = ...
    balanced_accuracy = ...
    roc_auc = ...
    roc_auc_ovr = ...
    roc_auc_ovr_weighted = ...
    roc_auc_ovo = ...
    roc_auc_ovo_weighted = ...
    neg_log_loss = ...

def thread_count() -> int: ...
def chosen_thread_count() -> int: ...
def replace_if(holder: dict[str, Any], key: str, expected: object, fresh: object, /) -> bool: ...
def set_thread_count(threads: int, /) -> None: ...
def require_memory(copies: float, rows: int, cols: int, what: str, remedy: str, /) -> None: ...

class Rows:
    sparse: bool
    @property
    def shape(self) -> tuple[int, int]: ...

class Sample:
    def __init__(
        self, x: _AnyRows, codes: _Array, classes: int, weights: _Array | None, is_fold: bool, /
    ) -> None: ...

def sparse_rows(
    values: _Array, columns: _Array, starts: _Array, width: int, from_float32: bool, /
) -> Rows | None: ...
def joined_rows(parts: list[list[Any]], /) -> Rows: ...
def column_rows(columns: list[list[_Array]], /) -> Rows: ...
def bfloat16_rows(bits: _Array, /) -> Rows: ...
def arrow_labels(stream: object, n: int, /) -> tuple[_Array, list[str], bool] | None: ...
def from_dlpack(capsule: object, /) -> tuple[_Array, bool]: ...
def selected_rows(x: _AnyRows, chosen: _Array, /) -> Rows: ...
def require_finite(x: _AnyRows, /) -> None: ...
def column_values(x: _AnyRows, column: int, /) -> _Array: ...
def dense_copy(x: _AnyRows, /) -> _Array: ...
def encode_labels(y: _Array, /) -> tuple[_Array, _Array, bool]: ...
def renumber(codes: _Array, table: _Array, /) -> None: ...

class Statistics:
    @property
    def classes(self) -> int: ...
    within_diagonal: _Array
    is_filled: bool
    per_class: bool
    relative: bool
    rows: float
    size: float
    sizes: _Array
    features: int
    present_classes: int
    counts: _Array
    means: _Array
    sparse_order: int
    sparse_cells: int
    has_fill_values: bool
    def __init__(self, fields: _Fields, /) -> None: ...
    def fields(self, with_scatters: bool = True) -> _Fields: ...
    def within_scatter(self) -> _Array: ...
    def between_scatter(self) -> _Array: ...
    def times_total_scatter(self, x: _Array, /) -> _Array: ...
    def class_scatter(self, k: int, /) -> _Array: ...
    def merged(self, other: Statistics, /) -> Statistics: ...
    def decayed(self, factor: float, /) -> Statistics: ...
    def relabelled(self, positions: list[int], classes: int, /) -> Statistics: ...

def accumulate(sample: Sample, per_class: bool, allow_single: bool, /) -> Statistics: ...

class Costs:
    matrix: _Array | None
    pairs: _Array | None
    def __init__(self, classes: int, matrix: _Array | None, pairs: _Array | None, /) -> None: ...

class NullSpace: ...

class AxisSpec:
    def __init__(self, *, components: int, share: float, uncentred: bool) -> None: ...

class LinearSpec:
    def __init__(
        self, *, axes: AxisSpec, reduced_rank: bool, pool_by_priors: bool, report_by_priors: bool
    ) -> None: ...

class QuadraticSpec:
    def __init__(self, *, pooling: float | None) -> None: ...

class SearchSpec:
    def __init__(
        self,
        *,
        linear: LinearSpec,
        shrinkages: int | _Array,
        folds: int | _Splits | None,
        rows: int,
        scoring: Scoring | None,
        single: bool,
    ) -> None: ...

class KernelSpec:
    def __init__(
        self,
        *,
        axes: AxisSpec,
        shape: KernelShape,
        gamma: Gamma | float,
        degree: int,
        coef0: float,
        landmarks: int | None,
    ) -> None: ...

class FlexibleSpec:
    def __init__(
        self, *, axes: AxisSpec, basis: Basis, degree: int, knots: int, smoothing: float | None
    ) -> None: ...

class CovarianceRule:
    def __init__(
        self,
        *,
        unbiased: bool,
        shrinkage: Shrinkage,
        intensity: float,
        ridge: float,
        tol: float,
        estimated: bool,
        target: Target | None,
    ) -> None: ...

class Decision:
    def __init__(
        self, *, priors: _Array | None, costs: Costs | None, calibrate: bool, marginalize: bool
    ) -> None: ...
    def priors_for(self, s: Statistics, /) -> _Array: ...

class Needs:
    rows: bool
    class_scatters: bool

_Kind: TypeAlias = LinearSpec | QuadraticSpec | SearchSpec | KernelSpec | FlexibleSpec

class Spec:
    kind: _Kind
    covariance: CovarianceRule
    decision: Decision
    needs: Needs
    def __init__(self, kind: _Kind, covariance: CovarianceRule, decision: Decision) -> None: ...
    def require_components(self, classes: int, features: int, /) -> None: ...

class Covariance:
    def __init__(self, fields: _Fields, /) -> None: ...
    def fields(self) -> _Fields: ...
    def dense(self) -> _Array: ...

class Axes:
    axes: _Array
    eigenvalues: _Array
    positions: _Array
    kept: int

class FitReport:
    offsets: _Array | None
    pooling: _Array | None
    target: Target
    priors: _Array
    mean: _Array
    shrinkage: _Array | None
    temperature: float
    rank: int

class Model:
    @property
    def features(self) -> int: ...
    @property
    def classes(self) -> int: ...
    kind: Kind
    width: int
    axes: Axes
    components: int  # the kept axes, which can be had without the rest
    landmarks: _Array | None
    has_metric: bool
    report: FitReport
    def __init__(self, kind: Kind, fields: _Fields, /) -> None: ...
    def fields(self, with_report: bool) -> _Fields: ...
    def gaussians(self) -> tuple[_Fields, list[_Fields], float, _Array | None] | None: ...
    def with_gaussians(
        self, statistics: _Fields, covariances: list[_Fields], tol: float, means: _Array | None, /
    ) -> Model: ...
    def decide(self, scores: _Array, /) -> _Array: ...
    def costs_of(self, true: list[int], predicted: list[int], /) -> _Array: ...
    def after_step(
        self, offset: _Array, scale: _Array, shift: _Array, rotation: _Array | None, /
    ) -> Model: ...
    def with_leading_axes(self, count: int, /) -> Model: ...
    def with_metric(
        self, solution: Solution, s: Statistics, tol: float, null: NullSpace, /
    ) -> Model: ...
    def coefficients(self) -> tuple[_Array, _Array]: ...

def with_coefficients(base: Model | None, weights: _Array, intercepts: _Array, /) -> Model: ...

class Solution(Model):
    covariances: list[Covariance]
    is_iterative: bool
    def tempered(self, temperature: float, offsets: _Array | None, /) -> Solution: ...
    def null_space(self, s: Statistics, tol: float, /) -> NullSpace: ...
    def solved_distances(self, s: Statistics, null: NullSpace, x: _AnyRows, /) -> _Array: ...

class Scaling:
    offset: _Array
    scale: _Array
    shift: _Array

class KernelBasis:
    is_rbf: bool
    gamma: float
    degree: int
    coef0: float
    landmarks: _Array

class MonomialBasis:
    terms: list[list[int]]

class RampBasis:
    columns: list[int]
    powers: list[int]
    starts: list[float]
    slopes: list[float]
    limits: list[float]

class Expansion:
    scaling: Scaling | None
    basis: KernelBasis | MonomialBasis | RampBasis

class Forms:
    factors: _Array
    constants: _Array
    signs: _Array
    means: _Array
    precisions: _Array | None

class Functions:
    centre: _Array
    weights: _Array | None
    constants: _Array
    common: tuple[_Array, float] | None
    forms: Forms | None

class Distances:
    halves: Functions
    departure: Functions | None
    scales: _Array
    means: _Array

class Program:
    expansion: Expansion | None
    reduction: Functions | None
    scores: Functions
    costs: Costs
    projection: Functions | None
    distances: Distances | None
    def __init__(self, model: Model, /) -> None: ...

class Canonical:
    rank: int
    classical: bool
    within: _Array
    between: _Array
    test_eigenvalues: _Array
    partial_wilks: _Array
    axes: _Array
    structure: _Array
    centroids: _Array
    constants: _Array
    eigenvalues: _Array
    correlations: _Array
    functions: _Array

def background(s: Statistics, spec: Spec, solution: Solution, /) -> tuple[Solution, Statistics]: ...
def canonical_analysis(
    s: Statistics, spec: Spec, solution: Solution, regularised: bool, /
) -> Canonical: ...
def eigenpairs(a: _Array, b: _Array | None = None) -> tuple[_Array, _Array]: ...

class SearchScores:
    shrinkages: _Array
    fold_scores: _Array
    mean_scores: _Array
    best: int

class Trained:
    solution: Solution
    statistics: Statistics  # a mapped model has none
    covariances: tuple[Covariance, ...]
    reported: Covariance | None
    search: SearchScores | None
    gamma: float | None
    smoothing: float | None

def train(sample: Sample, spec: Spec, callbacks: object, /) -> Trained: ...

_TargetSamples: TypeAlias = Sequence[tuple[Sample, _Array]]
_Scorers: TypeAlias = tuple[Scorer, ...]
_Columns: TypeAlias = tuple[_Array, ...]

def selected_columns(x: _AnyRows, columns: _Array, /) -> Rows: ...
def train_targets(
    x: _AnyRows, samples: _TargetSamples, specs: Sequence[Spec], /
) -> list[Trained]: ...
def accumulate_targets(
    x: _AnyRows, samples: _TargetSamples, per_class: bool, /
) -> list[Statistics]: ...
def labels_of_targets(predictors: _Scorers, columns: _Columns, x: _AnyRows, /) -> _Array: ...
def probabilities_of_targets(
    predictors: _Scorers, columns: _Columns, x: _AnyRows, logarithm: bool, single: bool, /
) -> list[_Array]: ...
def likelihoods_of_targets(
    predictors: _Scorers, columns: _Columns, x: _AnyRows, classes: _Array, /
) -> _Array: ...
def train_on_statistics(
    s: Statistics, spec: Spec, covariances: Sequence[Covariance], /
) -> Solution: ...
def model_of_columns(
    whole: Solution, s: Statistics, spec: Spec, columns: _Array, distances: bool, /
) -> Model: ...
def lacks_cells(x: _AnyRows, /) -> bool: ...
def reported_covariances(s: Statistics, spec: Spec, /) -> list[Covariance]: ...
def require_classes(counts: _Array, rows: float, /) -> None: ...
def stratified_tests(codes: _Array, count: int, warn: Callable[[str], None], /) -> list[_Array]: ...
def for_each_training_set(
    sample: Sample, splits: _Splits, per_class: bool, visit: Callable[[int, Statistics], None], /
) -> None: ...
def log_softmax(scores: _Array, /) -> _Array: ...
def leave_one_out(sample: Sample, spec: Spec, method: str, /) -> tuple[_Array, _Array] | None: ...

class NotFinite(Exception): ...

class Decoding:
    def __init__(
        self,
        x: _Array,
        new_x: _Array | None,
        neighbours: tuple[_Array, _Array] | None,
        window: int,
        folds: list[tuple[_Array, _Array]],
        average: int,
        spec: Spec,
        centres: bool,
        scales: bool,
        scoring: Scoring,
        classes: int,
        generalizes: bool,
        pooled: bool,
        /,
    ) -> None: ...
    def run(self, labels: _Array, first: int, end: int, averaged: bool, /) -> _Array: ...
    def run_pairs(
        self, labels: list[int], pairs: list[tuple[int, int]], stratified: int, /
    ) -> _Array: ...

def pseudo_trials(chosen: _Array, codes: _Array, classes: int, size: int, /) -> _Array: ...
def clusters(
    observed: _Array,
    null: _Array,
    level: float,
    tie: float,
    neighbours: tuple[_Array, _Array] | None,
    /,
) -> tuple[_Array, _Array, _Array]: ...
def means_of_picks(pools: list[_Array], width: int, picks: _Array, /) -> _Array: ...
def score_columns(
    scoring: Scoring, decisions: _Array, codes: _Array, classes: int, single: bool, /
) -> _Array: ...
def crossnobis(
    x: _Array,
    neighbours: tuple[_Array, _Array] | None,
    cells: _Array,
    classes: int,
    partitions: int,
    precision: _Array | None,
    /,
) -> _Array: ...
def stepwise(
    s: Statistics, enters: bool, removes: bool, p_enter: float, p_stay: float, most: int, /
) -> tuple[list[int], list[tuple[int, bool, float, float, float]], float, float]: ...

class UpdatedModel:
    def answer(
        self, classes: _Array, x: _AnyRows, output: Output, k: int, single: bool, /
    ) -> Any | None: ...

class OnlineStatistics:
    most_rows: ClassVar[int]
    def __init__(self, statistics: Statistics, /) -> None: ...
    @staticmethod
    def suits(statistics: Statistics, /) -> bool: ...
    def extended(
        self, sample: Sample, positions: _Array, classes: int, decay: float, /
    ) -> OnlineStatistics | None: ...
    def statistics(self) -> Statistics: ...
    def model(self, spec: Spec, /) -> UpdatedModel | None: ...

class Scorer:
    def __new__(cls, model: Model, classes: _Array, names: _Array | None, /) -> Self: ...
    @property
    def classes(self) -> _Array: ...
    @property
    def feature_names(self) -> _Array | None: ...
    @property
    def _model(self) -> Model: ...
    def _prepared(self) -> Self: ...
    def novelty_one(self, x: Any, /) -> float: ...
    @property
    def n_features(self) -> int: ...
    def predict_one(self, x: Any, /) -> Any: ...
    def predict_proba_one(self, x: Any, /, out: _Array | None = None) -> _Array: ...
    def transform_one(self, x: Any, /, out: _Array | None = None) -> _Array: ...
    def predict_top_k_one(self, x: Any, /, k: int) -> tuple[_Array, _Array]: ...
    @overload
    def _answer(
        self, x: Any, output: Literal[Output.TOP], k: int, /
    ) -> tuple[_Array, _Array] | None: ...
    @overload
    def _answer(self, x: Any, output: Output, k: int, /) -> _Array | None: ...
    @overload
    def _answer(  # type: ignore[overload-overlap]
        self, x: _AnyRows, output: Literal[Output.TOP], k: int, single: bool, /
    ) -> tuple[_Array, _Array]: ...
    @overload
    def _answer(self, x: _AnyRows, output: Output, k: int, single: bool, /) -> _Array: ...

def adopt_methods(subclass: type, /) -> None: ...
def save(
    path: str | PathLike[str], contents: Model | Statistics, metadata: bytes, labels: bytes, /
) -> None: ...
def load(path: str | PathLike[str], /) -> tuple[Model | Statistics, bytes, bytes]: ...
