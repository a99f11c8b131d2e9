"""Tests every pattern's full-integer files on tflite-micro, LiteRT, tflite-runtime 2.14 and onnxruntime."""

from functools import cache

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema

from edgeclf.network.layers import Recurrent
from edgeclf.optimize.fold import fold
from edgeclf.optimize.quantize.full_integer.conversion import trace, unsupported_reason
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.runtime.backends import open_backend
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.profiles import find_target
from edgeclf.writers import load_format
from edgeclf.writers.tflite.full_integer import has_wide_activations
from tests.helpers.cases import build_case, each_pattern
from tests.helpers.runtimes import on_micro

REFUSED = (
    "binary",
    "tfidf",
    "freq",
    "lstm, activations that ONNX lacks",
    "masked, activations that ONNX lacks",
    "binary, as rows",
    "tfidf, as rows",
    "tfidf, unit norm",
    "tfidf, unit norm, as rows",
    "count, unit norm, as rows",
    "count, unit norm in L1",
    "tfidf, unit norm in L1, as rows",
    "layer normalization",
    "lstm, other activations",
    "rnn",
    "activations",
)


def assert_near(scores, case, name):
    """Assert that the scores are much closer to Keras's than a constant prediction is."""
    known = np.isfinite(case.keras_scores).all(axis=1)
    expected = case.keras_scores[known]
    error, spread = (np.abs(expected - each).mean() for each in (scores[known], expected.mean(axis=0)))
    assert error < min(0.25 * spread + 0.002, 0.02), name


@cache
def files(name, format):
    """Return the pattern's file with 8-bit activations, and the one with 16-bit activations if it differs."""
    case, writer = build_case(name), load_format(format)
    network = fold(case.network, every_bag=True)
    network = quantize(network, writer.plan(network, QuantizationMode.INT8_FULL, find_target("any")), {})
    widths = {"narrow": []}
    if not any(isinstance(each, Recurrent) for each in network.layers):  # those always use 16 bits
        widths["wide"] = [each.name for each in network.layers]
    return {
        width: writer.write_full_integer(trace(network, case.ids, wide)) for width, wide in widths.items()
    }


@each_pattern()
def test_a_pattern_without_an_integer_form_is_refused_by_layer_name(case):
    cause = unsupported_reason(fold(case.network, every_bag=True))
    assert bool(cause) == (case.name in REFUSED), cause
    assert cause is None or cause.startswith("Layer '")


@pytest.mark.slow
@each_pattern(without=REFUSED)
def test_on_litert_only_the_scores_are_floats(case):
    for width, content in files(case.name, "tflite").items():
        (graph,) = schema.ModelT.InitFromPackedBuf(content, 0).subgraphs
        assert [each.name for each in graph.tensors if each.type == schema.TensorType.FLOAT32] == [b"scores"]
        assert_near(open_backend("tflite", content).run_batch(case.ids), case, width)


@pytest.mark.slow
@each_pattern(without=REFUSED)
def test_on_tflite_micro(case):
    for width, content in files(case.name, "tflite").items():
        assert_near(on_micro(content, case.ids), case, width)


@pytest.mark.slow
@each_pattern(without=[*REFUSED, "lstm, long"])
def test_on_onnxruntime(case):
    for width, content in files(case.name, "onnx").items():
        onnx.checker.check_model(content, full_check=True)
        assert_near(open_backend("onnx", content).run_batch(case.ids), case, width)


@pytest.mark.slow
@each_pattern(without=REFUSED)
def test_on_tflite_runtime_2_14_where_all_activations_have_8_bits(case, old_runtime):
    narrow = [content for content in files(case.name, "tflite").values() if not has_wide_activations(content)]
    if not narrow:  # only recurrent and masked layers force 16 bits
        assert any(
            isinstance(each, Recurrent) or getattr(each, "masked", False) for each in case.network.layers
        )
    for content in narrow:
        for scores in old_runtime(content, case.ids):
            assert_near(scores, case, "8-bit activations")
