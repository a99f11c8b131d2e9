"""Each task from export to the answer, in all three formats, and in bench."""

import json
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench import BenchOptions, bench
from edgeclf.bench.page import render_page
from edgeclf.export import export
from edgeclf.runtime.backends import ALL_FORMATS
from edgeclf.runtime.self_check import verify
from tests.helpers import c_builds, models
from tests.helpers.commands import edgeclf
from tests.helpers.models import classifier, layers
from tests.helpers.tasks import TAGS, as_texts, priced_rows, tagged_ids, tagged_rows
from tests.helpers.texts import WORDS, topic_texts, write_csv

pytestmark = pytest.mark.slow

TEXTS = [*as_texts(tagged_ids(300, seed=1)[0]), "", "unheard of"]


def detector(kernel, bias, activation=None, hidden=3):
    """Return a model with a channel for each of the ids 1 to 3, spread over `hidden` units."""
    body = [layers.Conv1D(hidden, 1), layers.GlobalAveragePooling1D()]
    model, random = (
        classifier(*body, length=8, columns=3, head=(len(bias), activation)),
        np.random.default_rng(0),
    )
    table = 8 * np.eye(WORDS, 3, -1) + random.normal(0, 0.1, (WORDS, 3))
    spread = np.linalg.qr(random.normal(size=(hidden, 3)))[0]
    model.set_weights([table, spread.T[None], np.zeros(hidden), spread @ kernel, np.array(bias)])
    return model


def tagger(hidden=3):
    return detector(8 * np.eye(3), [-4.0] * 3, "sigmoid", hidden)


def pricer(hidden=3):
    model = detector(np.array([[1000.0], [2000], [-500]]), [5000.0], hidden=hidden)
    model.compile(loss="mse")
    return model


@pytest.fixture(scope="module")
def exports(topics, tmp_path_factory):
    """The options of an export for each task. The bundles exist."""
    folder, base = tmp_path_factory.mktemp("tasks"), replace(topics, format=ALL_FORMATS)
    others = [(f"w{a} w{a + 1} w{a + 2}", "other") for a in range(3, 50)]
    data = {
        "tags": write_csv(folder / "tags.csv", tagged_rows(1200), ("text", *TAGS)),
        "prices": write_csv(folder / "prices.csv", priced_rows(1200)),
        "none": write_csv(folder / "none.csv", [*topic_texts(1200), *others]),
    }
    found = {name: replace(base, data=file, out=folder / name) for name, file in data.items()}
    found["none"] = replace(found["none"], threshold="auto", none_label="other")
    for name, model in (("tags", tagger()), ("prices", pricer())):
        model.save(folder / f"{name}.keras")
        found[name] = replace(found[name], model=folder / f"{name}.keras")
    for options in found.values():
        export(options)
    return found


def answers(bundle, backend):
    return Classifier.load(bundle, backend).predict_batch(TEXTS)


@pytest.mark.parametrize("task", ["tags", "prices", "none"])
def test_all_formats_and_the_c_itself_give_the_same_answers(exports, task, tmp_path):
    bundle = exports[task].out
    first, *others = (answers(bundle, backend) for backend in ALL_FORMATS)
    app = c_builds.build_app(bundle / "c", tmp_path, "plain")
    lines = c_builds.succeed(app, input="".join(f"{text}\n" for text in TEXTS).encode()).decode().splitlines()
    if task == "prices":
        for values in [*([each.value for each in other] for other in others), list(map(float, lines))]:
            np.testing.assert_allclose(values, [each.value for each in first], rtol=1e-5)
    else:
        assert len({len(each.labels) for each in first}) > 1
        for other in others:
            assert [each.labels for each in other] == [each.labels for each in first]
        from_c = [set(line.split("\t")[0].split(",")) for line in lines]
        assert from_c == [set(each.labels or ["(none)"]) for each in first]
    assert json.loads((bundle / "manifest.json").read_text())["format_version"] == 5
    assert not any(each.failed for each in verify(bundle))


def test_a_text_gets_its_tags_best_first_or_none(exports):
    none, two = Classifier.load(exports["tags"].out).predict_batch(["w7 w8 w9", "w3 w3 w2"])
    assert (none.label, none.labels, none.value) == (None, [], None)
    assert (two.label, two.labels, two.score) == ("spam", ["spam", "rude"], two.scores["spam"])
    printed = edgeclf("predict", exports["tags"].out, "w7 w8 w9", "w3 w3 w2").stdout.splitlines()
    assert [line.split("\t")[0] for line in printed] == ["(none)", "spam,rude"]


def test_a_regression_gives_the_number(exports):
    result = Classifier.load(exports["prices"].out).predict("w2 w7 w8 w9 w10 w11 w12 w13")
    assert (result.label, result.labels, result.value) == (None, [], pytest.approx(7000, abs=200))
    assert json.loads(edgeclf("predict", exports["prices"].out, "w2", "--json").stdout)["value"] > 6000


def test_with_a_threshold_an_unclear_or_unknown_text_gets_no_label(exports, topics, tmp_path):
    assert Classifier.load(exports["none"].out).predict("w4 w7 w10").labels == ["football"]
    assert Classifier.load(exports["none"].out).predict("w4 w4 w4 w3 w3 w5").label is None
    export(replace(topics, threshold=0.01, format=["onnx"], out=tmp_path))
    assert Classifier.load(tmp_path).predict("unheard of").label is None
    assert Classifier.load(topics.out).predict("unheard of").label is not None


def test_verify_notices_a_changed_threshold(exports, tmp_path):
    export(replace(exports["tags"], format=["onnx"], out=tmp_path))
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    for thresholds, message in (
        ([0.5, 0.5, 0.4], "changed after export"),
        ([0.5], "damaged"),
        ("x", "damaged"),
    ):
        (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"thresholds": thresholds}))
        with pytest.raises(EdgeclfError, match=message):
            verify(tmp_path)


def test_several_sigmoids_take_their_task_from_the_data_or_the_flag(exports, tmp_path):
    options = replace(exports["tags"], format=["onnx"], out=tmp_path / "bundle")
    with pytest.raises(EdgeclfError, match="--task single-label or --task multi-label"):
        export(replace(options, label_column=""))
    assert export(replace(options, data=None, task="multi-label")).rule.thresholds == (0.5,) * 3
    single = [(text, TAGS[tags.index(1)]) for text, *tags in tagged_rows(600) if sum(tags) == 1]
    assert export(replace(options, data=write_csv(tmp_path / "data.csv", single))).rule.task == "single-label"


def test_the_order_of_tags_is_found_or_contradicted(exports, tmp_path):
    rows = [(text, ",".join(np.compress(tags, TAGS))) for text, *tags in tagged_rows(600)]
    options = replace(
        exports["tags"], data=write_csv(tmp_path / "data.csv", rows), format=["onnx"], out=tmp_path / "bundle"
    )
    export(options)
    assert Classifier.load(options.out).labels == list(TAGS)
    with pytest.raises(EdgeclfError, match=r"order looks wrong.*--labels threat,rude,spam"):
        export(replace(options, labels=sorted(TAGS)))
    deaf = detector(np.diag([8.0, 0, 0]), [-4.0] * 3, "sigmoid")  # whose last two outputs say nothing
    with pytest.raises(EdgeclfError, match="in order with --labels"):
        export(replace(options, model=deaf))


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("none", {"task": "multi-label"}, "softmax"),
        ("none", {"task": "regression"}, "only one value"),
        ("none", {"none_label": None}, "--none-label"),
        ("none", {"label_column": ""}, "needs labelled"),
        ("none", {"threshold": "1.5"}, "at most 1"),
        ("tags", {"task": "single-label"}, "a list"),
        ("prices", {"threshold": 0.5}, "no threshold"),
    ],
)
def test_settings_that_do_not_fit_are_refused(exports, tmp_path, task, settings, message):
    with pytest.raises(EdgeclfError, match=message):
        export(replace(exports[task], out=tmp_path, **settings))


@pytest.mark.parametrize("task", ["tags", "prices"])
def test_full_integer_files_serve_each_task(exports, tmp_path, task):
    report = export(replace(exports[task], quantize="int8-full", format=["tflite", "onnx"], out=tmp_path))
    assert report.files["model.tflite"].check.quality > 97


def test_the_general_route_serves_regression(exports, tmp_path):
    model = models.keras.Sequential([models.keras.Input((8,)), pricer(), layers.Rescaling(2)])
    report = export(replace(exports["prices"], model=model, format=["onnx"], out=tmp_path))
    assert "general route" in " ".join(report.notes)
    assert Classifier.load(tmp_path).predict("w2").value > 12_000


@pytest.mark.parametrize(
    ("task", "build", "rows"), [("tags", tagger, tagged_rows), ("prices", pricer, priced_rows)]
)
def test_slimming_keeps_each_tasks_answers(exports, tmp_path, task, build, rows):
    header = ("text", *TAGS) if task == "tags" else ("text", "label")
    data = write_csv(tmp_path / "data.csv", rows(4000), header)
    options = replace(
        exports[task], model=build(512), data=data, format=["onnx"], slim=True, out=tmp_path / "bundle"
    )
    assert export(options).slim.proof.agreement_at_least >= 99
    pairs = list(zip(answers(options.out, "onnx"), answers(exports[task].out, "onnx"), strict=True))
    assert (
        np.mean(
            [set(a.labels) == set(b.labels) and abs((a.value or 0) - (b.value or 0)) < 50 for a, b in pairs]
        )
        > 0.98
    )


@pytest.mark.parametrize(
    ("task", "shown"),
    [
        ("tags", ["micro-F1", "precision", "Reliability diagram"]),
        ("prices", ["RMSE", "MAE", "correlation", "Predicted against true values", "largest errors"]),
        ("none", ["AUROC", "(none)", "Accuracy against coverage", "most confident mistakes"]),
    ],
)
def test_bench_measures_what_export_did(exports, task, shown):
    options = exports[task]
    result = bench(BenchOptions(bundles=[options.out], data=options.data, none_label=options.none_label))
    checked = json.loads((options.out / "manifest.json").read_text())["check"]["keras_scores"]
    keras = json.loads(json.dumps(result.as_json()))["bundles"][0]["variants"][0]
    assert keras["name"] == "keras float32" and result.recommendations
    for metric in ("accuracy", "micro_f1", "rmse", "answered", "auroc"):
        assert keras["scores"][metric] == (checked[metric] and pytest.approx(checked[metric], rel=1e-3))
    page = render_page(result)
    assert [each for each in shown if each not in page] == []
