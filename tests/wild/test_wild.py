"""Model files from public repositories, as their authors saved them. `make test-wild` runs this.

They belong to those authors, so they live beside the repository, in ../shared/wild.
"""

import io
import shlex
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from edgeclf.bench import BenchOptions, bench
from edgeclf.export.check.synthetic import edge_ids, random_ids
from edgeclf.importers.frameworks import keras, keras2
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import Bundle
from edgeclf.writers import load_format
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.model_files import edit

WILD = Path(__file__).parents[3] / "shared" / "wild"
pytestmark = pytest.mark.skipif(not WILD.is_dir(), reason=f"{WILD} is absent")

BAG = "--tokenizer words.pkl --labels classes.pkl --bag binary --case lower --data intents.json"
MASKED = "--data preprocessed_dataset.json --tokenizer"


def umich(name):
    return (
        f"{name}_architecture.json --weights {name}_weights.h5 --tokenizer {name}_config.npy --index-from 0 "
        "--oov-id 1 --padding pre --truncating pre --labels 1,0 --data umich-sentiment-train.txt"
    )


# The folder, the model with its flags, and the accuracy that its notes give on that data.
EXPORTS = [
    ("bow-intent-keras2zip", f"chatbot_model.keras {BAG}", None),
    ("bow-intent-keras2zip", f"chatbot_model.h5 {BAG}", None),
    (
        "char-keysmash-cnn",
        "model.h5 --tokenizer tokenizer.pickle --padding post --truncating pre --data test.csv "
        "--labels RANDOM,BOTTOM_KEY_SMASH",
        73.1,
    ),
    (
        "de-intent-batchnorm",
        "intent_model.h5 --tokenizer tokenizer.pkl --padding post --labels a,b,c,d,e,f",
        None,
    ),
    ("en-imdb-bigru", "bigru_model.h5 --ids-only --length 300 --padding pre --truncating pre", None),
    (
        "en-intent-cnn-savedmodel",
        "chat_model --tokenizer tokenizer.pickle --labels label_encoder.pickle --padding pre "
        "--truncating post --data intents.json",
        None,
    ),
    ("en-intent-masked-lstm", f"intent_model.keras {MASKED} tokenizer.json", 99.6),
    ("en-intent-masked-lstm", f"intent_model.h5 {MASKED} word_index.json", 67.7),
    ("en-spam-textvec", "spam_model.keras", None),
    ("en-umich-json-weights", umich("bidirectional_lstm_softmax"), None),
    ("en-umich-json-weights", umich("wordvec_cnn_lstm"), None),
    (
        "ko-intent-textcnn",
        "intent_model.h5 --tokenizer chatbot_dict.bin --padding post --data intent_sp_train_utf8.csv "
        "--label-column intent_id --insist",
        None,
    ),
    (
        "tr-reviews-lstm",
        "sentiment_model.h5 --tokenizer tokenizer.pkl --truncating pre --data yorumlar.csv",
        97.3,
    ),
]


def with_usual_group_names(path, folder):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(folder / "repaired.keras", "w") as target:
        weights = io.BytesIO()
        with h5py.File(io.BytesIO(source.read("model.weights.h5"))) as old, h5py.File(weights, "w") as new:
            new.create_group("vars")
            for before, after in {"dense": "dense", "dense_2": "dense_1", "dense_4": "dense_2"}.items():
                old.copy(f"_layer_checkpoint_dependencies\\{before}", new, f"layers/{after}")
        for name in source.namelist():
            target.writestr(name, weights.getvalue() if name.endswith(".h5") else source.read(name))
    return folder / "repaired.keras"


def with_usual_initializer(path, folder):
    copy, names = Path(shutil.copyfile(path, folder / path.name)), ("OrthogonalInitializer", "Orthogonal")
    if path.suffix == ".keras":
        return edit(copy, "config.json", lambda content: content.decode().replace(*names))
    with h5py.File(copy, "r+") as file:
        file.attrs["model_config"] = file.attrs["model_config"].replace(*names)
    return copy


def own_keras(project, path, bundle, ids, folder):
    """With Keras's own loaders, and none of edgeclf's."""
    if project == "en-spam-textvec":
        return keras.Sequential(keras.saving.load_model(path).layers[1:])(ids)
    if project == "en-intent-masked-lstm":  # Keras 3.2 kept the mask, so padding changed nothing
        model = keras.saving.load_model(with_usual_initializer(path, folder), compile=False)
        return np.concatenate([keras.Sequential(model.layers)(row[row > 0][None]) for row in ids])
    if project in ("de-intent-batchnorm", "tr-reviews-lstm"):
        return keras.saving.load_model(path, compile=False)(ids)
    if path.suffix == ".json":
        model = keras2().models.model_from_json(path.read_text())
        model.load_weights(str(path).replace("architecture.json", "weights.h5"))
        return model(ids)
    path = with_usual_group_names(path, folder) if path.suffix == ".keras" else path
    model = keras2().models.load_model(path, compile=False)
    if project.startswith("bow"):
        return model(np.array([np.isin(np.arange(1, bundle.id_count), row) for row in ids], np.float32))
    return model(ids)


@pytest.mark.parametrize(
    ("project", "flags", "accuracy"), EXPORTS, ids=[f"{a}/{b.split()[0]}" for a, b, _ in EXPORTS]
)
def test_it_exports_and_matches_its_own_keras(project, flags, accuracy, tmp_path, record_property):
    arguments = shlex.split(flags)
    result = edgeclf("export", *arguments, "--out", tmp_path / "bundle", cwd=WILD / project)
    assert result.returncode == 0, result.stderr
    assert all(line.endswith("...") for line in result.stderr.splitlines())
    bundle = Bundle(tmp_path / "bundle")
    ids = np.concatenate(
        [random_ids(bundle.text, bundle.id_count, 60), edge_ids(bundle.text.length, bundle.id_count)]
    )
    ids = ids[ids.any(axis=1)]
    expected = np.asarray(own_keras(project, WILD / project / arguments[0], bundle, ids, tmp_path))
    for format in FORMATS:
        scores = load_format(format).run(bundle.read(f"baseline/model.{format}"), ids)[
            :, -expected.shape[1] :
        ]
        record_property(format, float(np.abs(scores - expected).max()))
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-4)
    if accuracy:
        data = WILD / project / arguments[arguments.index("--data") + 1]
        (report,) = bench(BenchOptions(bundles=[bundle.folder], data=data)).bundles
        record_property("accuracy", [round(variant.scores.accuracy, 2) for variant in report.variants])
        assert len(report.variants) == 5
        # The notes on the Turkish reviews rest on 300 rows, which leaves 2.5 points either way.
        margin = 2.5 if project == "tr-reviews-lstm" else 0.5
        assert [variant.scores.accuracy for variant in report.variants] == pytest.approx(
            [accuracy] * 5, abs=margin
        )


def test_the_weights_only_file_is_refused():
    weights = WILD / "char-reaction-gru-weights" / "reactionrnn_weights.hdf5"
    assert_refused(edgeclf("export", weights), "holds only weights")


def test_the_korean_models_segmenter_is_noticed(tmp_path):
    """On these texts it is 82% right, and 90% once they are cut into its words by longest match."""
    flags = (
        "--tokenizer chatbot_dict.bin --padding post --data intent_sp_train_utf8.csv --label-column intent_id"
    )
    result = edgeclf(
        "export", "intent_model.h5", *flags.split(), "--out", tmp_path, cwd=WILD / "ko-intent-textcnn"
    )
    assert_refused(result, "'검색해줘' (it has '검색 해 줘')")


def test_the_wrong_padding_side_is_caught(tmp_path):
    flags = "sentiment_model.h5 --tokenizer tokenizer.pkl --data yorumlar.csv --padding post --truncating pre"
    result = edgeclf("export", *flags.split(), "--out", tmp_path, cwd=WILD / "tr-reviews-lstm")
    assert_refused(result, "with --padding pre")
