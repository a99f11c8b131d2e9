"""Imports the user's own code, and explains its failures, above all those of code for an older Keras."""

import importlib
import linecache
import os
import re
import runpy
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from edgeclf.runtime.errors import EdgeclfError, root_cause
from edgeclf.support.attributes import replaced_attribute

# What code for Keras 2.0 to 2.12 did that today's versions refuse, and the change to make.
_OUTDATED = {
    r"(?<!tf_)keras\.engine\b|keras import engine": (
        "import Layer, InputSpec and Input from keras.layers, and Model from keras"
    ),
    r"tensorflow\.python\.keras": "import from keras, and not from tensorflow.python.keras",
    r"keras\.layers\.(core|recurrent|embeddings|convolutional|pooling|merge|normalization|wrappers)\b": (
        "import the layers from keras.layers itself"
    ),
    r"keras\.utils\.\w+_utils\b": "import from keras.utils itself",
    r"import .*\binitializations\b": "use keras.initializers",
    r"self\.(non_)?trainable_weights\s*\+?=(?!=)": "create the weights with add_weight, and remove this line",
    r"add_weight\(\s*[(\[]": "pass the shape to add_weight as shape=",
    r"shape\[-?\d\]\.value\b": "remove .value",
}
# Causes that have one usual remedy.
_REMEDIES = {
    r"module '[\w.]*keras[\w.]*backend' has no attribute": "In Keras 3, such functions are in keras.ops.",
    r"No module named 'keras\.preprocessing\.text'": "Import it from tensorflow.keras.preprocessing.text.",
    r"No module named '\w+'": "Install it in the environment that runs edgeclf.",
    r"__init__\(\) missing \d+ required": "Add a get_config() that returns those arguments, and save again.",
}
# Files that are not the user's own: Python's, edgeclf's, installed packages, and code that autograph wrote.
_OTHER_CODE = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + os.sep, "<")
_OTHER_CODE_PARTS = re.compile(r"(site|dist)-packages|__autograph_generated")


def import_object(reference: str, option: str) -> Any:
    """Return the object that MODULE:NAME or FILE.py:NAME names. `option` is what messages call it."""
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise EdgeclfError(f"{option} needs MODULE:NAME or FILE.py:NAME, not {reference!r}.")
    is_file = source.endswith(".py")
    import_path = [*sys.path, str(Path(source).parent if is_file else Path.cwd())]
    try:
        with replaced_attribute(sys, "path", import_path):
            names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except (Exception, SystemExit) as error:
        fix = "Check that it runs in this Python."
        raise explained_failure(f"{option} cannot import {source}", error, fix) from None
    if name not in names:
        raise EdgeclfError(f"{source} does not define {name!r}. Correct the name in {option}.")
    return names[name]


def explained_failure(problem: str, error: BaseException, fix: str = "") -> EdgeclfError:
    """Return an error with the cause, the line of the user's code that failed if any, and what to change."""
    cause = root_cause(error).removesuffix(".")
    fix = next((remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, cause)), fix)
    if frame := _last_frame_of_user(error):
        cause += f" (line {frame.lineno} of {Path(frame.filename).name})"
        if changes := _outdated_lines(frame.filename):
            fix = f"That file was written for an older Keras. Change {'; '.join(changes)}."
    return EdgeclfError(f"{problem}: {cause}. {fix}".rstrip())


def _last_frame_of_user(error: BaseException | None) -> traceback.FrameSummary | None:
    frames = list[traceback.FrameSummary]()
    while error:
        frames += traceback.extract_tb(error.__traceback__)
        error = error.__cause__ or error.__context__
    own = [each for each in frames if not each.filename.startswith(_OTHER_CODE)]
    return next((each for each in reversed(own) if not _OTHER_CODE_PARTS.search(each.filename)), None)


def _outdated_lines(file: str) -> list[str]:
    """Return each change that the file needs, with the first line that needs it."""
    changes: dict[str, int] = {}
    linecache.checkcache(file)
    for number, line in enumerate(linecache.getlines(file), 1):
        for pattern, change in _OUTDATED.items():
            if re.search(pattern, line.partition("#")[0]):
                changes.setdefault(change, number)
    return [f"line {number}: {change}" for change, number in changes.items()]
