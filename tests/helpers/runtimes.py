"""The runtimes besides LiteRT and onnxruntime that the TFLite files must work on."""

import pickle
import subprocess

import numpy as np
import pytest

# Both ways, because the signature runner of 2.14 goes without XNNPACK. Lists cross the pipe, since the two
# environments have different major versions of NumPy.
_SERVER = """
import pickle, sys, numpy as np
from tflite_runtime.interpreter import Interpreter
from edgeclf.runtime.backends import open_backend
while sys.stdin.buffer.peek(1):
    content, ids = pickle.load(sys.stdin.buffer)
    ids, run = np.array(ids, np.int32), Interpreter(model_content=content).get_signature_runner()
    by_signature = [run(ids=row)["scores"][0] for row in ids[:, None]]
    scores = np.array([by_signature, open_backend("tflite", content).run_batch(ids)])
    pickle.dump(scores.tolist(), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


class OldRuntime:
    """One process with tflite-runtime 2.14 for all the tests. If a file crashes it, another is started."""

    def __init__(self, python):
        self._python, self._process = python, None

    def __call__(self, content, ids):
        """Return the scores twice: through the signature runner, and through edgeclf's backend."""
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen([self._python, "-c", _SERVER], stdin=pipe, stdout=pipe)
        try:
            pickle.dump((content, ids.tolist()), self._process.stdin)
            self._process.stdin.flush()
            return np.array(pickle.load(self._process.stdout))
        except (EOFError, OSError):
            self.close()
            pytest.fail("tflite-runtime 2.14 could not run the file.")

    def close(self):
        if self._process:
            self._process.communicate()
        self._process = None


def on_micro(content, ids):
    micro = pytest.importorskip("benchmarks.micro", reason="tflite-micro is for x86-64 only")
    return micro.run_on_micro(content, ids)
