"""What the kernel and flexible models share: a linear model behind a feature map."""

from collections.abc import Callable
from typing import Any

from .._input import parameters as check
from .._input.data import Data, check_classes
from .._input.settings import Settings
from .._runtime.native import core
from .base import Projecting
from .calibration import tempered_by_refits
from .fit import Fit
from .gaussian_fit import check_components

# A feature map reads every cell, zeros too. Sparse rows are refused beyond both of these.
_MOST_SPARSE_COLUMNS, _MOST_SPARSE_CELLS = 1 << 16, 1 << 28


class Mapped(Projecting):
    n_components: Any
    calibrate: Any

    def _settings(self, data: Data, width: int, **parts: Any) -> Settings:
        """`width` is the most features that the map can have."""
        check_classes(data.classes, len(data.codes))
        settings = Settings(
            n_components=check.components(self.n_components),
            calibrate=check.flag("calibrate", self.calibrate),
            **parts,
        )
        check_components(settings, data.classes, width)
        return settings.with_classes(self)

    def _trained(
        self,
        data: Data,
        settings: Settings,
        train: Callable[[Data, Settings], tuple[core.Model, bool]],
    ) -> core.Model:
        """`train` returns a model, and whether its temperature takes refits."""
        model, needs_refits = train(data, settings)
        if not needs_refits:
            return model
        plain = settings._replace(calibrate=False)
        return tempered_by_refits(model, data, lambda rows: train(rows, plain)[0])

    def _mapped_fit(self, data: Data, model: core.Model, **reports: Any) -> Fit:
        inputs = data.inputs
        return Fit(
            classes=data.classes,
            names=inputs.names,
            n_features=inputs.rows.shape[1],
            model=model,
            reports=reports,
        )


def require_mappable(data: Data) -> None:
    n, d = data.inputs.rows.shape
    if (
        getattr(data.inputs.rows, "sparse", False)
        and d > _MOST_SPARSE_COLUMNS
        and n * d > _MOST_SPARSE_CELLS
    ):
        raise core.TooLargeError(
            f"A feature map would read all {n} x {d} cells of this sparse matrix. Reduce the "
            "number of features first, for example with TruncatedSVD, or use LDA."
        )
