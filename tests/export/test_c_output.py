"""`export --format c`, from its options to the files in the bundle."""

import json
import re
import sys
from dataclasses import replace

import numpy as np
import pytest

from edgeclf import Classifier, EdgeclfError, LimitError
from edgeclf.export import export
from edgeclf.runtime import c_compiler, self_check
from edgeclf.runtime.bundle import Bundle
from edgeclf.writers.c import source
from edgeclf.writers.c.format import compiled
from tests.helpers import c_builds, models
from tests.helpers.models import classifier, layers
from tests.helpers.texts import WORDS, topic_texts


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*.[ch]")}


def test_the_c_keeps_the_limits_and_older_readers_can_open_the_other_files(topics_in_c):
    manifest = json.loads((topics_in_c.out / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["backends"], manifest["c_name"]) == (1, ["tflite"], "model")
    assert files_in(topics_in_c.out) == {"c/model.c", "c/model.h", "baseline/c/model.c", "baseline/c/model.h"}
    checked = manifest["check"]["files"]
    assert checked["baseline/c/model.c"]["check"]["max_difference"] < 1e-4
    assert checked["c/model.c"]["check"]["agreement"] >= 99


def test_the_c_needs_only_libm_and_has_no_mutable_global(topics_in_c, tmp_path):
    c_builds.require_programs("gcc", "nm")
    flags = ["-O3", "-fno-pic", "-fno-stack-protector", "-c", "-o", tmp_path / "model.o"]
    c_builds.succeed(["gcc", *flags, topics_in_c.out / "c/model.c"])
    symbols = [
        line.split()[-2:] for line in c_builds.succeed(["nm", tmp_path / "model.o"]).decode().splitlines()
    ]
    assert {name for kind, name in symbols if kind == "U"} <= {
        "expf",
        "memcmp",
        "memcpy",
        "memmove",
        "memset",
    }
    assert {kind for kind, _ in symbols} <= set("UTtRr")
    public = {name for kind, name in symbols if kind in "TR"}
    assert public == {
        "model_has_label",
        "model_labels",
        "model_predict",
        "model_predict_ids",
        "model_self_check",
    }


def test_one_program_can_hold_two_models_and_a_new_export_removes_the_old_files(topics_in_c, tmp_path):
    options = replace(topics_in_c, format=["c"], c_name="spam_2", quantize="none", out=tmp_path / "bundle")
    report = export(options)
    assert any(
        re.search(r"c/spam_2.c needs \d+ KiB of flash.* and [\d,]+ \w+ of RAM", note) for note in report.notes
    )
    assert files_in(options.out) == {"c/spam_2.c", "c/spam_2.h"}
    assert Bundle(options.out).manifest.format_version == 4
    (tmp_path / "main.c").write_text(
        '#include "model.h"\n#include "spam_2.h"\nmodel_workspace a; spam_2_workspace b;\n'
        "int main(void) { return model_self_check(&a) || spam_2_self_check(&b) || SPAM_2_LENGTH != 12; }\n"
    )
    folders = [topics_in_c.out / "c", options.out / "c"]
    sources = [tmp_path / "main.c", *(file for folder in folders for file in folder.glob("*.c"))]
    c_builds.succeed(["cc", *(f"-I{each}" for each in folders), *sources, "-lm", "-o", tmp_path / "both"])
    c_builds.succeed([tmp_path / "both"])
    export(replace(topics_in_c, out=options.out))
    assert files_in(options.out) == files_in(topics_in_c.out)
    export(replace(options, format=["onnx"], c_name="model"))
    assert not any(path.is_dir() for path in options.out.iterdir())


def test_without_a_tokenizer_the_c_takes_ids(topics, tmp_path):
    options = replace(topics, format=["c", "onnx"], tokenizer=None, index_from=None, data=None, ids_only=True)
    export(replace(options, out=tmp_path))
    in_c, in_onnx = (Classifier.load(tmp_path, backend) for backend in ("c", "onnx"))
    for ids in np.random.default_rng(0).integers(WORDS, size=(20, 15)):
        assert in_c.predict_ids(ids).scores == pytest.approx(in_onnx.predict_ids(ids).scores, abs=0.02)
    assert not any(each.failed for each in self_check.verify(tmp_path))
    with pytest.raises(EdgeclfError, match="has no tokenizer"):
        in_c.predict("w3")


def test_a_fault_in_the_c_tokenizer_stops_the_export(topics_in_c, tmp_path, monkeypatch):
    tables = source.tokenizer_tables
    monkeypatch.setattr(
        source, "tokenizer_tables", lambda spec, words, count: tables(spec, words | {"w59": 1}, count)
    )
    with pytest.raises(LimitError, match=r"other token ids than Python for '.*w59"):
        export(replace(topics_in_c, quantize="none", out=tmp_path / "bundle"))
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"quantize": "fp16"}, "--format c does not work with --quantize fp16"),
        ({"quantize": "int8-full"}, "--format c does not work with --quantize int8-full"),
        ({"c_name": "../x"}, "lower-case C identifier"),
        ({"c_name": "2fast"}, "lower-case C identifier"),
        ({"c_name": "math"}, "math.h is a standard header"),
        ({"c_name": "spam", "format": ["onnx"]}, "Add c to --format"),
        ({"cleaning": {"replace": [["^x", ""]]}}, "cannot apply the cleaning pattern ^x"),
    ],
)
def test_what_c_cannot_take_is_named(topics_in_c, tmp_path, changes, message):
    with pytest.raises(EdgeclfError, match=re.escape(message)):
        export(replace(topics_in_c, out=tmp_path, **changes))


def test_the_general_route_is_refused_with_its_cause(topics_in_c, tmp_path):
    model = classifier(layers.SeparableConv1D(4, 2), layers.GlobalMaxPooling1D(), length=12)
    with pytest.raises(EdgeclfError, match=r"(?s)SeparableConv1D.*cannot write C"):
        export(replace(topics_in_c, model=models.save(model, tmp_path), out=tmp_path / "bundle"))


@pytest.mark.parametrize(
    ("compiler", "message"),
    [
        ("no-such-cc", "Cannot run the C compiler no-such-cc"),
        ("cc --no-such-flag", "cannot compile.*no-such-flag"),
    ],
)
def test_a_broken_compiler_is_named(topics_in_c, tmp_path, monkeypatch, compiler, message):
    compiled.cache_clear()
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(EdgeclfError, match=message):
        export(replace(topics_in_c, out=tmp_path))


@pytest.mark.slow
def test_without_cc_it_uses_ziglang_or_says_what_to_install(topics_in_c, tmp_path, monkeypatch):
    compiled.cache_clear()
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert c_compiler.find_compiler()[0] == sys.executable
    options = replace(topics_in_c, format=["c"], quantize="none", out=tmp_path / "bundle")
    export(options)
    text, label = topic_texts(1)[0]
    assert Classifier.load(options.out, "c").predict(text).label == label
    monkeypatch.setattr(c_compiler, "find_spec", lambda name: None)
    with pytest.raises(EdgeclfError, match=re.escape('pip install "edgeclf[c]"')):
        export(options)
