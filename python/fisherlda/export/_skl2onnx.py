"""Registers the estimators with skl2onnx, which matches exact types."""

from typing import Any

import skl2onnx
from onnx import TensorProto, helper
from skl2onnx import _parse
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from .._base import Projecting
from .._flexible import FlexibleDiscriminantAnalysis
from .._kernel import KernelDiscriminantAnalysis
from .._linear import LinearDiscriminantAnalysis
from .._linear_cv import LinearDiscriminantAnalysisCV
from .._quadratic import QuadraticDiscriminantAnalysis
from ._model import exportable
from ._onnx import Graph

_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "output_class_labels": [False, True],
    "transform": [False, True],
    "nocl": [False],
    "raw_scores": [False, True],
}
_PIPELINE = _parse.pipeline.Pipeline
_parse_plain_pipeline = _parse.sklearn_parsers_map[_PIPELINE]


def _parse_pipeline(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Before the last step a model projects, though skl2onnx would have it classify."""
    steps = list(model.steps[:-1])
    for _, step, *_ in steps:
        if isinstance(step, Projecting):
            scope.add_options(id(step), {"transform": True})
        for parts in ("steps", "transformer_list", "transformers_"):
            steps.extend(getattr(step, parts, ()))
    return _parse_plain_pipeline(scope, model, inputs, custom_parsers=custom_parsers)


def _parse_model(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    exportable(model, "ONNX")
    if not scope.get_options(model, {"transform": False})["transform"]:
        return _parse._parse_sklearn_classifier(scope, model, inputs, custom_parsers)
    operator = scope.declare_local_operator(skl2onnx.get_model_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("projection", FloatTensorType()))
    return operator.outputs


def _is_double(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, DoubleTensorType)


def _shapes(operator: Any) -> None:
    model, rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    projecting = len(operator.outputs) == 1
    if not projecting:
        calculate_linear_classifier_output_shapes(operator)
    width = len(model.get_feature_names_out() if projecting else model.classes_)
    tensor = DoubleTensorType if _is_double(operator) else FloatTensorType
    operator.outputs[-1].set_type(tensor([rows, width]))


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph = Graph(operator.raw_operator.predictor(), scope.get_unique_variable_name)
    element_type = TensorProto.DOUBLE if _is_double(operator) else TensorProto.FLOAT
    x, outputs = operator.inputs[0].full_name, operator.output_full_names
    if len(outputs) == 1:
        graph.project(x, outputs[0], element_type)
    else:
        decisions = container.get_options(operator.raw_operator, {"raw_scores": False})[
            "raw_scores"
        ]
        graph.classify(x, outputs[0], outputs[1], element_type, decisions)
    for constant in graph.constants:
        content = list(constant.string_data) or constant  # it would drop a tensor's strings
        container.add_initializer(constant.name, constant.data_type, constant.dims, content)
    for node in graph.nodes:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        name = scope.get_unique_operator_name(node.op_type)
        container.add_node(
            node.op_type, list(node.input), list(node.output), name=name, **attributes
        )


skl2onnx.update_registered_parser(_PIPELINE, _parse_pipeline)
for _estimator in (
    LinearDiscriminantAnalysis,
    LinearDiscriminantAnalysisCV,
    QuadraticDiscriminantAnalysis,
    KernelDiscriminantAnalysis,  # these two so that they are refused by name
    FlexibleDiscriminantAnalysis,
):
    skl2onnx.update_registered_converter(
        _estimator,
        f"Fisherlda{_estimator.__name__}",
        _shapes,
        _convert,
        parser=_parse_model,
        options=_OPTIONS,
    )
