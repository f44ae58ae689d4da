"""Registers the estimators with skl2onnx, which matches exact types."""

import inspect
from typing import Any

import numpy as np
import skl2onnx
from onnx import TensorProto, helper
from skl2onnx import _parse
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from .._estimator.projection import ProjectionMixin
from .._flexible import FlexibleDiscriminantAnalysis
from .._kernel import KernelDiscriminantAnalysis
from .._linear import LinearDiscriminantAnalysis
from .._linear_cv import LinearDiscriminantAnalysisCV
from .._quadratic import QuadraticDiscriminantAnalysis
from .._stepwise import StepwiseSelector
from ._listing import read_listing
from ._onnx import Graph, Nodes, onnx_labels

_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "output_class_labels": [False, True],
    "transform": [False, True],
    "nocl": [False, True],
    "raw_scores": [False, True],
}


def _is_inner_step(scope: Any, model: Any) -> bool:
    """Whether the model projects: in a union, a column transformer or before a pipeline's end.

    skl2onnx tells a parser nothing of the steps around it, so they are read from its calls.
    """
    frame, inner = inspect.currentframe(), model
    while frame := frame and frame.f_back:
        if frame.f_globals is not vars(_parse) or frame.f_locals.get("scope") is not scope:
            continue
        outer = frame.f_locals.get("model", inner)
        if outer is inner:
            continue
        if hasattr(outer, "transformer_list") or hasattr(outer, "transformers_"):
            return True
        if hasattr(outer, "steps") and outer.steps[-1][1] is not inner:
            return True
        inner = outer
    return False


def _parse_model(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    model._fitted()
    options = dict(scope.get_options(model, {"transform": False, "zipmap": True, "nocl": False}))
    if options["transform"] or (
        isinstance(model, ProjectionMixin) and _is_inner_step(scope, model)
    ):
        operator = scope.declare_local_operator(skl2onnx.get_model_alias(type(model)), model)
        operator.inputs = inputs
        operator.outputs.append(scope.declare_local_variable("projection", type(inputs[0].type)()))
        return operator.outputs

    # A twin has labels of the types that ONNX knows, and options that are not the caller's.
    twin, labels = type(model)(), onnx_labels(model.classes_)
    twin._fit, twin._onnx_options = model._fit, options
    if options.pop("nocl"):
        twin.classes_ = np.arange(len(labels))
    elif labels.dtype == object:
        twin.classes_ = [v.decode(errors="replace") for v in labels]
    else:
        twin.classes_ = labels
    scope.options = {**(scope.options or {}), id(twin): options}
    outputs = _parse._parse_sklearn_classifier(scope, twin, inputs, custom_parsers)
    if options["zipmap"] is True:  # ONNX's ZipMap takes only floats
        outputs[-1].type.element_type.value_type = FloatTensorType()
    return outputs


def _is_double(operator: Any) -> bool:
    zipped = getattr(operator.raw_operator, "_onnx_options", {}).get("zipmap") is True
    return isinstance(operator.inputs[0].type, DoubleTensorType) and not zipped


def _shapes(operator: Any) -> None:
    model, rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    projecting = len(operator.outputs) == 1
    if not projecting:
        calculate_linear_classifier_output_shapes(operator)
    width = len(model.get_feature_names_out() if projecting else model.classes_)
    tensor = DoubleTensorType if _is_double(operator) else FloatTensorType
    operator.outputs[-1].set_type(tensor([rows, width]))


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph = Graph(read_listing(operator.raw_operator), scope.get_unique_variable_name)
    element_type = TensorProto.DOUBLE if _is_double(operator) else TensorProto.FLOAT
    x, outputs = operator.inputs[0].full_name, operator.output_full_names
    if len(outputs) == 1:
        graph.project(x, outputs[0], element_type)
    else:
        model = operator.raw_operator
        options = getattr(model, "_onnx_options", None) or container.get_options(
            model, {"raw_scores": False}
        )
        decisions = options.get("raw_scores", False)
        graph.classify(x, outputs[0], outputs[1], element_type, decisions)
    _hand_over(graph, scope, container)


def _selector_shapes(operator: Any) -> None:
    given, width = operator.inputs[0], len(operator.raw_operator.get_feature_names_out())
    operator.outputs[0].set_type(type(given.type)([given.get_first_dimension(), width]))


def _convert_selector(scope: Any, operator: Any, container: Any) -> None:
    selector, nodes = operator.raw_operator, Nodes(scope.get_unique_variable_name)
    rows, chosen = nodes.doubles(operator.inputs[0].full_name), selector.get_support(indices=True)
    columns = nodes.zeros_if_finite(nodes.row_sums(rows, selector.n_features_in_))
    if len(chosen):
        columns = nodes.add(
            "Add", nodes.add("Gather", rows, chosen.astype(np.int64), axis=1), columns
        )
    kind = operator.inputs[0].type.to_onnx_type().tensor_type.elem_type
    nodes.add("Cast", columns, output=operator.outputs[0].full_name, to=kind)
    _hand_over(nodes, scope, container)


def _hand_over(graph: Nodes, scope: Any, container: Any) -> None:
    for constant in graph.constants:
        content = list(constant.string_data) or constant  # it would drop a tensor's strings
        container.add_initializer(constant.name, constant.data_type, constant.dims, content)
    for node in graph.nodes:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        name = scope.get_unique_operator_name(node.name or node.op_type)
        container.add_node(
            node.op_type, list(node.input), list(node.output), name=name, **attributes
        )


for _estimator in (
    LinearDiscriminantAnalysis,
    LinearDiscriminantAnalysisCV,
    QuadraticDiscriminantAnalysis,
    KernelDiscriminantAnalysis,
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
skl2onnx.update_registered_converter(
    StepwiseSelector, "FisherldaStepwiseSelector", _selector_shapes, _convert_selector
)
