"""The folder for what edgeclf can build or download again.

This file is sent to boards over ssh, so it imports only the standard library and stays within Python 3.7.
"""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "edgeclf")
