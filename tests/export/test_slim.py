"""`--slim` as a whole: what it writes, and when it writes the plain export instead."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError
from edgeclf.bench import BenchOptions, bench
from edgeclf.bench.page import render_page
from edgeclf.export import ExportOptions, export
from edgeclf.metrics.comparison import Limits
from edgeclf.optimize.slim.acceptance import Trial
from edgeclf.optimize.slim.examples import Examples
from edgeclf.reports.export_record import ExportRecord
from edgeclf.reports.export_tables import slimming_summary
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import Bundle
from edgeclf.tasks.reference import Reference
from tests.helpers import models
from tests.helpers.commands import edgeclf
from tests.helpers.models import classifier, layers
from tests.helpers.texts import TOPICS, topic_texts, write_csv

pytestmark = pytest.mark.slow


def wasteful_model():
    """Return the topic model, spread over 96 hidden units and 24 embedding dimensions."""
    model, random = classifier(layers.SimpleRNN(96), length=12, columns=24), np.random.default_rng(0)
    columns, units = (np.linalg.qr(random.normal(size=(size, 3)))[0].T for size in (24, 96))
    table = models.topic_model().get_weights()[0] @ columns
    model.set_weights(
        [table, 0.1 * columns.T @ units, 0.7 * units.T @ units, np.zeros(96), 30 * units.T, np.zeros(3)]
    )
    return model


@pytest.fixture(scope="module")
def options(topics, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slim")
    data = write_csv(folder / "data.csv", topic_texts(9000))
    return replace(
        topics, model=models.save(wasteful_model(), folder), data=data, out=folder / "bundle", slim=True
    )


@pytest.fixture(scope="module")
def report(options):
    return export(options)


def model_files(folder):
    return [(folder / f"model.{format}").read_bytes() for format in FORMATS]


@pytest.mark.parametrize("format", FORMATS)
def test_redundant_units_are_pruned_and_the_limits_hold_on_new_texts(options, report, format):
    kept = {each.what: each.after for each in report.slim.layers}
    assert kept["units"] <= 8
    assert report.slim.proof.agreement_at_least >= 99
    assert report.files[f"model.{format}"].size < report.files[f"baseline/model.{format}"].size / 3
    texts = [text for text, _ in topic_texts(3000, seed=1)]
    slim = Classifier.load(options.out, format)
    expected = wasteful_model().predict(np.array(list(map(slim.encode, texts))), 3000, 0).argmax(axis=1)
    assert np.mean([each.label for each in slim.predict_batch(texts)] == np.array(TOPICS)[expected]) >= 0.99


def test_the_command_writes_the_same_files_on_one_thread_and_shows_what_was_pruned(
    options, report, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    flags = (
        f"--tokenizer {options.tokenizer} --index-from 0 --padding pre --truncating pre --data {options.data}"
    )
    result = edgeclf("export", options.model, *flags.split(), "--slim", cwd=tmp_path)
    assert model_files(tmp_path / "bundle") == model_files(options.out)
    assert "Slimming: " in result.stderr
    for shown in (result.stdout, edgeclf("inspect", options.out).stdout):
        assert " of 96 " in shown
        assert slimming_summary(report.slim, report.rule.task)[1] in shown


def test_c_gets_the_same_slimmed_network(options, report, tmp_path):
    in_c = export(replace(options, format=["c"], out=tmp_path))
    assert in_c.slim.layers == report.slim.layers
    assert in_c.files["c/model.c"].agreement >= 99
    assert in_c.files["c/model.c"].size < in_c.files["baseline/c/model.c"].size / 3


def test_the_manifest_and_the_page_hold_the_candidates(options, report, topics, tmp_path):
    assert ExportRecord.of(Bundle(options.out)).slim == report.slim
    result = bench(BenchOptions(bundles=[options.out], data=topics.data, limit=50))
    assert (
        json.loads(json.dumps(result.as_json()))["bundles"][0]["slim"]["proof"]["rows"]
        == report.slim.proof.rows
    )
    assert 'alt="Candidates: accuracy against cost"' in render_page(result)
    file = shutil.copytree(options.out, tmp_path / "bundle") / "manifest.json"
    manifest = json.loads(file.read_text())
    file.write_text(json.dumps(manifest | {"slim": manifest["slim"] | {"candidates": []}}))
    with pytest.raises(EdgeclfError, match="damaged"):
        ExportRecord.of(Bundle(file.parent))


def test_unlabelled_texts_suffice(options, tmp_path):
    data = write_csv(tmp_path / "texts.csv", [row[:1] for row in topic_texts(4000)], ["text"])
    record = export(replace(options, data=data, out=tmp_path / "bundle", quantize="fp16", labels=TOPICS)).slim
    assert record.layers
    assert record.proof.drop_at_most is None


@pytest.mark.parametrize(
    ("reason", "changes"),
    [
        ("Pass --data", lambda topics: {"data": None}),
        ("different texts", lambda topics: {"data": topics.data}),
        ("such narrow limits", lambda topics: {"max_drop": 0.0}),
        ("no network that saves", lambda topics: {"model": topics.model}),
    ],
)
def test_otherwise_it_writes_the_plain_files_and_says_why(options, topics, tmp_path, reason, changes):
    options = replace(options, **changes(topics))
    report = export(replace(options, out=tmp_path / "slim"))
    assert reason in slimming_summary(report.slim, report.rule.task)[0]
    plain = export(replace(options, out=tmp_path / "plain", slim=False))
    assert model_files(tmp_path / "slim") == model_files(tmp_path / "plain")
    assert sum("--slim" in note for note in plain.notes) == (reason == "no network that saves"), (
        "it is recommended only where it can run"
    )


def test_a_choice_that_fails_on_the_held_out_texts_is_not_written(options, tmp_path, monkeypatch):
    judge = Trial.judge

    def only_the_search_passes(self, scores, caution=0):
        return judge(self, scores if caution else scores[:, ::-1], caution)

    monkeypatch.setattr(Trial, "judge", only_the_search_passes)
    report = export(replace(options, out=tmp_path / "bundle"))
    assert "other texts" in report.slim.refusal
    assert report.files["model.onnx"].size > 96 * 96


def test_slim_and_exact_files_exclude_each_other():
    with pytest.raises(EdgeclfError, match="--quantize none"):
        ExportOptions(model="model.keras", slim=True, quantize="none")


def misses(truth, changed, labelled=True):
    scores, ids = np.eye(3, dtype=np.float32)[truth], np.ones((len(truth), 1), np.int32)
    reference = Reference(ids, scores, truth if labelled else None, list("abc"), True)
    found = scores.copy()
    found[changed] = np.roll(found[changed], 1, axis=1)
    return Trial(reference, Examples(ids, scores), Limits(0.5, 2, 99)).judge(np.tile(found, (2, 1))).misses


def test_it_is_the_bound_that_must_keep_a_limit():
    few, many = np.arange(1000) % 3, np.arange(20_000) % 3
    assert not misses(many, slice(160), labelled=False)
    assert "agreement may be only" in misses(few, slice(8), labelled=False)[0]
    assert not misses(many, slice(80))
    assert "the drop may be" in misses(few, slice(4))[0]


@pytest.mark.parametrize("labelled", [True, False])
def test_a_rare_class_may_not_vanish(labelled):
    truth = np.array([2] * 40 + [0, 1] * 10_000)
    (miss,) = misses(truth, slice(40), labelled)
    assert "class 'c'" in miss
