"""Readers for each model file format. The format is detected from the content, and no stored code runs."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import h5py

from edgeclf.importers.models.description import ModelDescription, parse_config, parse_loss, recorded_loss
from edgeclf.importers.models.weight_files import attribute, find_idf, open_weights
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, MALFORMED_CONTENT, explained
from edgeclf.support.limits import MAX_MODEL_BYTES, check_unpacked_size

_PASS_A_MODEL = "Pass a .keras or .h5 file, an architecture in JSON, or a SavedModel folder."
_READ_ERRORS = (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, *MALFORMED_CONTENT)


def read_model(path: Path, weights: Path | None = None) -> ModelDescription:
    """Return the description of the model at `path`, with `weights` as its weights file if given."""
    try:
        saved = _read(path)
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.filename:
            raise EdgeclfError(f"Cannot read the model {path}: {error.strerror}.") from None
        raise explained(f"{path} is damaged or truncated", error, COPY_AGAIN) from None
    if saved.version < (2,):
        raise EdgeclfError(f"{path} was saved by Keras {saved.saved_by}. Save it with Keras 2.0 or later.")
    if weights:
        with open_weights(weights):  # a bad file is refused before TensorFlow loads
            return replace(saved, weights=weights)
    return saved


def _read(path: Path) -> ModelDescription:
    if path.is_dir() or path.name == "saved_model.pb":
        folder = path if path.is_dir() else path.parent
        if not (folder / "saved_model.pb").is_file():
            raise EdgeclfError(f"{folder} holds no saved_model.pb. {_PASS_A_MODEL}")
        from edgeclf.importers.models.saved_model import read_saved_model  # imports TensorFlow

        return read_saved_model(folder)
    with path.open("rb") as file:
        start = file.read(64)
    check_unpacked_size(path, path.stat().st_size, MAX_MODEL_BYTES)
    if start.startswith(b"PK"):
        return _from_archive(path)
    if h5py.is_hdf5(path):
        return _from_hdf5(path)
    if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return _from_json(path)
    if start.startswith(b"version https://git-lfs"):
        raise EdgeclfError(f"{path} is only a Git LFS pointer. Fetch the model with: git lfs pull")
    raise EdgeclfError(f"{path} is {'not a Keras model' if start else 'empty'}. {_PASS_A_MODEL}")


def _from_archive(path: Path) -> ModelDescription:
    with zipfile.ZipFile(path) as file:
        check_unpacked_size(path, sum(member.file_size for member in file.infolist()), MAX_MODEL_BYTES)
        if not {"metadata.json", "config.json"} <= set(file.namelist()):
            raise EdgeclfError(f"{path} is a zip file, but not a Keras model. {_PASS_A_MODEL}")
        saved_by = parse_config(file.read("metadata.json"))["keras_version"]
        config = parse_config(file.read("config.json"))
        names = [name for name in file.namelist() if name.endswith("vocabulary.txt")]
        # Keras's own reader is unreliable: it uses the locale's encoding, and also splits lines at U+0085.
        vocabulary = file.read(names[0]).decode().replace("\r\n", "\n").split("\n") if names else None
    saved = ModelDescription(path, config, saved_by, path, recorded_loss(config), vocabulary)
    if any(layer["output_mode"] == "tf_idf" for layer in saved.layers("TextVectorization")):
        return replace(saved, idf=find_idf(path))
    return saved


def _from_hdf5(path: Path) -> ModelDescription:
    with open_weights(path) as file:
        config, training = attribute(file, "model_config"), attribute(file, "training_config")
        if not config:
            raise EdgeclfError(
                f"{path} holds only weights, not the architecture. Pass the model's JSON file with "
                "--weights, or build the model in its own code and save all of it with model.save()."
            )
        loss = parse_loss(parse_config(training or "{}").get("loss"))
        return ModelDescription(path, parse_config(config), attribute(file, "keras_version"), path, loss)


def _from_json(path: Path) -> ModelDescription:
    config = parse_config(path.read_bytes())
    if not ("module" in config or "keras_version" in config) or "config" not in config:
        raise EdgeclfError(f"{path} is JSON, but not from a model's to_json(). {_PASS_A_MODEL}")
    # Keras 3 records no version in JSON, but masks changed in 3.16. A Sequential config changed in the same
    # release, which reveals the version. A Functional config records which layers get a mask anyway.
    guess = "3.15 or earlier" if "build_input_shape" in config["config"] else "3.16 or later"
    return ModelDescription(path, config, config.get("keras_version", guess), None, recorded_loss(config))
