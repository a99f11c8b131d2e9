import subprocess
import sys

import pytest

from edgeclf.runtime.backends import FORMATS

FORKS_WHILE_THREADS_PREDICT = """
import os, signal, sys, threading
from edgeclf import Classifier

classifier, text = Classifier.load(sys.argv[1], sys.argv[2]), "w4 w7 " * 150

def predict_for_ever():
    while True:
        classifier.predict(text)

for _ in range(2 * os.cpu_count()):
    threading.Thread(target=predict_for_ever, daemon=True).start()
failed = 0
for _ in range(30):
    if not (child := os.fork()):
        signal.alarm(10)
        os._exit(classifier.predict(text).label != "football")
    if failed := os.waitpid(child, 0)[1]:
        break
os._exit(bool(failed))
"""


@pytest.mark.parametrize("format", FORMATS)
def test_a_child_that_is_forked_while_threads_predict_can_predict(topics, format):
    subprocess.run([sys.executable, "-c", FORKS_WHILE_THREADS_PREDICT, topics.out, format], check=True)
