"""Every pattern, in every encoding, on the real runtimes against real Keras."""

import subprocess
from dataclasses import dataclass, replace

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema

from edgeclf.export.made_up import edge_ids
from edgeclf.importers.bag import Bag
from edgeclf.importers.keras_model import load_keras_model
from edgeclf.network import fold, skip_padding
from edgeclf.network.evaluate import evaluate
from edgeclf.network.layers import Embedding, Network
from edgeclf.network.quantize import quantize
from edgeclf.network.rounding import Encoding
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.writers import arithmetic, onnx_ops, tflite_loop, tflite_weights
from edgeclf.writers.formats import write
from tests import models
from tests.writers.patterns import PATTERNS

# Against the same weights in NumPy, which leaves only the rounding of inputs in integer arithmetic.
TOLERANCE = {"float32": 1e-4, "fp16": 1e-4, "int8": 1e-4, "integer": 0.04, "integer, uneven": 0.04}


@dataclass
class Case:
    network: Network
    ids: np.ndarray
    keras_scores: np.ndarray


@pytest.fixture(scope="module", params=PATTERNS)
def case(request, tmp_path_factory):
    model = load_keras_model(models.save(PATTERNS[request.param](), tmp_path_factory.mktemp("pattern")))
    length, random = model.length or 40, np.random.default_rng(0)
    if model.bag:
        model = replace(model, bag=Bag(request.param.split(",")[0], idf=random.random(model.width).tolist()))
    rows = [np.pad(random.integers(1, models.WORDS, size), (0, length - size)) for size in range(length + 1)]
    rows = rows[:: length // 50 + 1]
    ids = np.array([*edge_ids(length, models.WORDS), *rows, *(row[::-1] for row in rows)], np.int32)
    with pytest.MonkeyPatch.context() as patch:
        if "as rows" in request.param:
            patch.setattr(fold, "_COLUMNS_PER_ID", 0)
            patch.setattr(fold, "_LARGE_BAG", 0)
        network = fold.fold(Network(model.layers, length))
    assert isinstance(network.layers[0], Embedding) == ("as rows" in request.param or not model.bag)
    return Case(network, ids, model.scores(ids))


def variants(case, format):
    """Each encoding and padding side. Lowered thresholds send small models down the paths of large ones."""
    for padding in ("pre", "post"):
        for name in TOLERANCE:
            with pytest.MonkeyPatch.context() as patch:
                network = replace(case.network, padding=padding)
                if padding == "post" or name.startswith("integer"):
                    patch.setattr(onnx_ops, "_EXPANDED_AT_LOAD", 0)
                    patch.setattr(tflite_weights, "_SMALL_TABLE", 0)
                if name != "int8":
                    patch.setattr(tflite_loop, "_STEPS_FOR_CHUNK", {8: 32, 4: 16, 2: 8})
                    patch.setattr(tflite_loop, "_SEGMENT", 16)
                    patch.setattr(skip_padding, "_WORK_PER_BLOCK", 100)
                if name.startswith("integer"):
                    patch.setattr(arithmetic, "_LARGE", 0)
                    patch.setattr(arithmetic, "_LARGE_CONV", 0)
                    patch.setattr(tflite_weights, "_PARTED_INPUTS", 0 if padding == "pre" else 2048)
                if name.endswith("uneven"):
                    patch.setattr(arithmetic, "_even", lambda *_, **__: False)
                plan = arithmetic.int8_plan(network, format, "cpu")
                plan = dict.fromkeys(plan, Encoding(bits=16)) if name == "fp16" else plan
                network = network if name == "float32" else quantize(network, plan, {})
                expected = case.keras_scores if name == "float32" else evaluate(network, case.ids)
                yield f"{name}, {padding}", write(network, format), expected, TOLERANCE[name]


def assert_close(scores, expected, tolerance, message):
    assert np.isfinite(scores).all(), message
    known = np.isfinite(expected)  # Keras gives NaN for the masked mean of an empty text
    np.testing.assert_allclose(scores[known], expected[known], rtol=0, atol=tolerance, err_msg=message)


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


# Both ways, because the signature runner of 2.14 goes without XNNPACK.
RUN_FILES = """
import pathlib, sys, numpy as np
from tflite_runtime.interpreter import Interpreter
from edgeclf.runtime.backends import open_backend
folder = pathlib.Path(sys.argv[1])
ids = np.load(folder / "ids.npy")
for file in folder.glob("*.tflite"):
    run = Interpreter(str(file)).get_signature_runner()
    by_signature = [run(ids=row)["scores"][0] for row in ids[:, None]]
    np.save(f"{file}.npy", [by_signature, open_backend("tflite", file.read_bytes()).run_batch(ids)])
"""


def test_tflite_runtime_2_14_gives_the_same_scores(case, old_python, tmp_path):
    files = list(variants(case, "tflite"))
    np.save(tmp_path / "ids.npy", case.ids)
    for name, content, *_ in files:
        (tmp_path / f"{name}.tflite").write_bytes(content)
    subprocess.run([old_python, "-c", RUN_FILES, tmp_path], check=True)
    for name, content, expected, tolerance in files:
        on_litert = open_backend("tflite", content).run_batch(case.ids)
        for scores in np.load(tmp_path / f"{name}.tflite.npy"):
            assert_close(scores, expected, tolerance, name)
            assert_close(scores, on_litert, tolerance, name)
