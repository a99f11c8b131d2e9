"""Compares every pattern, in every encoding, on the real runtimes with Keras."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema

from edgeclf.network import bags
from edgeclf.network.evaluate import evaluate
from edgeclf.optimize import block_sizes
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.optimize.quantize.rounding import WeightEncoding
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.support.profiles import find_target
from edgeclf.writers import load_format
from edgeclf.writers.onnx import block_sizes as onnx_blocks
from edgeclf.writers.onnx import int8_plan as onnx_plan
from edgeclf.writers.onnx import integer_conv as onnx_conv
from edgeclf.writers.onnx import ops as onnx_ops
from edgeclf.writers.tflite import int8_plan as tflite_plan
from edgeclf.writers.tflite import recurrence as tflite_loop
from edgeclf.writers.tflite import weights as tflite_weights
from tests.helpers.cases import assert_close, each_pattern

pytestmark = each_pattern()

# Compared with the same weights in NumPy, so the only difference is integer arithmetic rounding its inputs.
TOLERANCE = {"float32": 1e-4, "fp16": 1e-4, "int8": 1e-4, "integer": 0.04, "integer, uneven": 0.04}


def variants(case, format):
    """Yield a name, a file, its expected scores and their tolerance for each encoding and padding side.

    The thresholds are lowered, so that small models use the code paths of large ones.
    """
    plans = {"tflite": tflite_plan, "onnx": onnx_plan}[format]
    for padding in ("pre", "post"):
        for name in TOLERANCE:
            with pytest.MonkeyPatch.context() as patch:
                network = replace(case.network, padding=padding)
                if padding == "post" or name.startswith("integer"):
                    patch.setattr(onnx_ops, "EXPANDED_AT_LOAD", 0)
                    patch.setattr(onnx_plan, "EXPANDED_AT_LOAD", 0)
                    patch.setattr(tflite_weights, "_SMALL_TABLE", 0)
                if name in ("fp16", "integer, uneven") or (name, padding) == ("float32", "post"):
                    patch.setattr(tflite_loop, "_projects_up_front", lambda *_: False)
                if name != "int8":
                    patch.setattr(tflite_loop, "_STEPS_FOR_CHUNK", {8: 32, 4: 16, 2: 8})
                    patch.setattr(tflite_loop, "_SEGMENT", 16)
                    patch.setattr(block_sizes, "_WORK_PER_BRANCH", 100)
                    patch.setattr(block_sizes, "_TILE_STEPS", 3)
                    patch.setattr(block_sizes, "_ITERATION_COST", 0)
                    patch.setattr(block_sizes, "_LOOP_COST", 0)
                    patch.setattr(onnx_blocks, "_SLICE_COST", 0)
                    patch.setattr(bags, "_SHORTEST_PREFIX", 5)
                if name.startswith("integer"):
                    patch.setattr(plans, "LARGE_MATRIX", 0)
                    patch.setattr(tflite_plan, "_LARGE_CONV", 0)
                    patch.setattr(onnx_plan, "_LARGE_LOOKUP_CONV", 0)
                    patch.setattr(onnx_plan, "_MANY_FILTERS", 0)
                    patch.setattr(tflite_weights, "_PARTED_INPUTS", 0 if padding == "pre" else 2048)
                    if padding == "post":
                        patch.setattr(onnx_conv, "_MAX_PRODUCT_BYTES", 0)
                if name.endswith("uneven"):
                    patch.setattr(plans, "has_even_channels", lambda *_, **__: False)
                plan = plans.int8_plan(network, find_target("cpu"))
                plan = dict.fromkeys(plan, WeightEncoding(bits=16)) if name == "fp16" else plan
                network = network if name == "float32" else quantize(network, plan, {})
                expected = case.keras_scores if name == "float32" else evaluate(network, case.ids)
                yield f"{name}, {padding}", load_format(format).write(network), expected, TOLERANCE[name]


def test_the_evaluator_matches_keras(case):
    assert np.nanstd(case.keras_scores, axis=0).max() > 0.005, "the model ignores its input"
    assert_close(evaluate(case.network, case.ids), case.keras_scores, 1e-4, "evaluator")


@pytest.mark.parametrize("format", FORMATS)
def test_files_give_the_right_scores_and_keep_no_state(case, format):
    for name, content, expected, tolerance in variants(case, format):
        backend = open_backend(format, content)
        singly = np.concatenate([backend.run(row) for row in case.ids[:, None]])
        assert_close(singly, expected, tolerance, name)
        assert np.abs(singly - np.nan_to_num(case.keras_scores, nan=singly)).mean() < 0.01, name
        again = np.concatenate([backend.run(row) for row in case.ids[::-1, None]])[::-1]
        np.testing.assert_array_equal(again, singly, err_msg=name)
        if format == "onnx":
            onnx.checker.check_model(content)
            assert_close(backend.run(case.ids), singly, 1e-5, f"{name}, as one batch")
            assert_close(backend.run(case.ids[-3:]), singly[-3:], 1e-5, f"{name}, as a small batch")
        else:
            model = schema.ModelT.InitFromPackedBuf(content, 0)
            assert not any(code.customCode for code in model.operatorCodes)
            assert not any(tensor.isVariable for graph in model.subgraphs for tensor in graph.tensors)


@pytest.mark.slow
def test_tflite_runtime_2_14_gives_the_same_scores(case, old_runtime):
    for name, content, expected, tolerance in variants(case, "tflite"):
        on_litert = open_backend("tflite", content).run_batch(case.ids)
        for scores in old_runtime(content, case.ids):
            assert_close(scores, expected, tolerance, name)
            assert_close(scores, on_litert, tolerance, name)
