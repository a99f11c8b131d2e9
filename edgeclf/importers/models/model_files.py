"""Readers for each model file format. The format is detected from the content, and no stored code runs."""

import shlex
import zipfile
import zlib
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import h5py

from edgeclf.importers.models.description import ModelDescription, parse_config, parse_loss, recorded_loss
from edgeclf.importers.models.source import builder_file, checkpoint_prefix, files_of
from edgeclf.importers.models.weight_files import attribute, find_idf, open_archive, open_weights
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.errors import COPY_AGAIN, MALFORMED_CONTENT, explained
from edgeclf.support.limits import MAX_MODEL_BYTES, check_unpacked_size

_PASS_A_MODEL = "Pass a .keras or .h5 file, an architecture in JSON, or a SavedModel folder."
_READ_ERRORS = (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, *MALFORMED_CONTENT)


def read_model(path: Path, weights: Path | None = None) -> ModelDescription:
    """Return the description of the model at `path`, with `weights` as its weights file if given."""
    if builder_file(path):
        return _from_builder(path, weights)
    try:
        saved = _read(path)
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.filename:
            raise EdgeclfError(f"Cannot read the model {path}: {error.strerror}.") from None
        raise explained(f"{path} is damaged or truncated", error, COPY_AGAIN) from None
    if saved.version < (2,):
        raise EdgeclfError(f"{path} was saved by Keras {saved.saved_by}. Save it with Keras 2.0 or later.")
    if weights:
        _version_of_weights(weights)  # a bad file is refused before TensorFlow loads
    return replace(saved, weights=weights or saved.weights)


def _version_of_weights(weights: Path) -> str:
    """Return the version of Keras that saved the weights, or nothing if they do not show it."""
    if checkpoint_prefix(weights):
        check_unpacked_size(weights, sum(each.stat().st_size for each in files_of(weights)), MAX_MODEL_BYTES)
        return "2"
    with open_weights(weights) as file:
        return attribute(file, "keras_version")


def _from_builder(path: Path, weights: Path | None) -> ModelDescription:
    if not (source := files_of(path)[0]).is_file():
        raise EdgeclfError(f"Cannot read {source}: there is no such file.")
    if weights is None:
        raise EdgeclfError(f"{path} builds only the architecture. Pass its weights with --weights FILE.")
    return ModelDescription(path, {}, _version_of_weights(weights) or version("keras"), weights)


def _read(path: Path) -> ModelDescription:
    if path.is_dir() or path.name == "saved_model.pb":
        folder = path if path.is_dir() else path.parent
        if not (folder / "saved_model.pb").is_file():
            raise EdgeclfError(f"{folder} holds no saved_model.pb. {_PASS_A_MODEL}")
        from edgeclf.importers.models.saved_model import read_saved_model  # imports TensorFlow

        return read_saved_model(folder)
    if checkpoint_prefix(path):
        raise _only_weights(path)
    with path.open("rb") as file:
        start = file.read(64)
    check_unpacked_size(path, path.stat().st_size, MAX_MODEL_BYTES)
    if archive := open_archive(path):
        return _from_archive(path, archive)
    if h5py.is_hdf5(path):
        return _from_hdf5(path)
    if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return _from_json(path)
    if start.startswith(b"version https://git-lfs"):
        raise EdgeclfError(f"{path} is only a Git LFS pointer. Fetch the model with: git lfs pull")
    raise EdgeclfError(f"{path} is {'not a Keras model' if start else 'empty'}. {_PASS_A_MODEL}")


def _only_weights(path: Path) -> EdgeclfError:
    return EdgeclfError(
        f"{path} holds only weights. As the model, pass the function that builds it or its JSON, "
        f"as in: edgeclf export build.py:build --weights {shlex.quote(str(path))}"
    )


def _from_archive(path: Path, archive: zipfile.ZipFile) -> ModelDescription:
    with archive as file:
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
            raise _only_weights(path)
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
