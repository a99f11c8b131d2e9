"""Compares the C of every pattern with Keras, in each encoding and on several CPUs and compilers.

Compiling takes most of the time, so each pattern gets two of the builds, in rotation. `make
test-c-thoroughly` runs every pattern in every encoding on every build.
"""

import os
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from edgeclf.network.evaluate import evaluate
from edgeclf.optimize.quantize.plans import quantize
from edgeclf.support.profiles import find_target
from edgeclf.writers.c import int8_plan, products, source
from tests.helpers.c_builds import BUILDS, build_app, format_for_ids, scores_of, write_files
from tests.helpers.cases import assert_close, each_pattern
from tests.helpers.patterns import PATTERNS
from tests.helpers.texts import WORDS

pytestmark = [each_pattern(), pytest.mark.slow]

# Compared with the same weights in NumPy, so the only difference is integer arithmetic rounding its inputs.
TOLERANCE = {"float32": 1e-4, "int8": 1e-4, "integer": 0.04}


def combinations(case):
    number, builds = list(PATTERNS).index(case.name), list(BUILDS)
    if chosen := os.environ.get("EDGECLF_C_BUILDS"):
        builds = builds if chosen == "all" else chosen.split(";")
        pairs = enumerate(product(builds, TOLERANCE), number)
        return [(build, encoding, ("pre", "post")[at % 2]) for at, (build, encoding) in pairs]
    quantized = ("int8", "integer")[number // len(builds) % 2]
    return [
        (builds[number % len(builds)], "float32", ("pre", "post")[number % 2]),
        (builds[(number + 4) % len(builds)], quantized, ("post", "pre")[number % 2]),
    ]


def test_the_c_gives_the_right_scores_and_keeps_no_state(case, tmp_path):
    for build, encoding, padding in combinations(case):
        network, name = replace(case.network, padding=padding), f"{build}, {encoding}, {padding}"
        with pytest.MonkeyPatch.context() as patch:  # so that small models use the code paths of large ones
            patch.setattr(products, "_EXPANDED", 0)
            patch.setattr(source, "_CACHED_WEIGHTS", 0)
            patch.setattr(products, "_CACHED_WEIGHTS", 0)
            patch.setattr(products, "_SEQUENCE_PANEL", 16)
            if encoding == "integer":
                patch.setattr(int8_plan, "_LARGE", 0)
            if encoding != "float32":
                network = quantize(network, int8_plan.int8_plan(network, find_target("cpu")), {})
            format = format_for_ids(network.length, WORDS, case.keras_scores.shape[1], padding)
            write_files(format.write(network), tmp_path)
        expected = case.keras_scores if encoding == "float32" else evaluate(network, case.ids)
        both = scores_of(build_app(tmp_path, tmp_path, build), np.concatenate([case.ids, case.ids[::-1]]))
        scores, again = np.split(both, 2)
        assert_close(scores, expected, TOLERANCE[encoding], name)
        assert np.abs(scores - np.nan_to_num(case.keras_scores, nan=scores)).mean() < 0.01, name
        np.testing.assert_array_equal(again[::-1], scores, err_msg=name)
