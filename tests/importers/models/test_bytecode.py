"""Lambdas that other Python versions compiled. lambdas.json has each one's marshalled code, by version."""

import base64
import json
import marshal
import sys
from pathlib import Path

import pytest

from edgeclf.importers.models.bytecode import may_be_for_this_python, recompiled

STORED = json.loads(Path(__file__).with_name("lambdas.json").read_text())
ONLY_CALLS = list(STORED["3.11"])[:3]


class Recorder:
    """Stands for any value, and writes down what is done with it."""

    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text

    def __getattr__(self, name):
        return Recorder(f"{self}.{name}")

    def __call__(self, *arguments, **keywords):
        return Recorder(f"{self}({arguments}, {keywords})")


@pytest.mark.parametrize("version", STORED)
def test_a_lambda_is_recompiled_to_the_same_calls_or_not_at_all(version):
    names = {name: Recorder(name) for name in ("tf", "K", "first", "second", "h")}
    for source, stored in STORED[version].items():
        code = recompiled(base64.b64decode(stored))
        assert bool(code) == (source in ONLY_CALLS and version not in ("3.7", "3.10")), source
        if code:
            original = eval(source, names)
            assert repr(type(original)(code, names)(Recorder("input"))) == repr(original(Recorder("input")))


@pytest.mark.skipif(sys.version_info < (3, 14), reason="the stored code may be this Python's")
def test_only_this_pythons_code_may_run_as_it_is():
    foreign = [base64.b64decode(each) for lambdas in STORED.values() for each in lambdas.values()]
    assert not any(map(may_be_for_this_python, foreign))
    for function in (lambda x: x[0], lambda x: x + len(foreign), lambda x: lambda: x):
        assert may_be_for_this_python(marshal.dumps(function.__code__))


def test_a_truncated_lambda_is_not_recompiled():
    dump = base64.b64decode(STORED["3.12"][ONLY_CALLS[0]])
    assert not any(recompiled(dump[:size]) for size in range(len(dump)))
