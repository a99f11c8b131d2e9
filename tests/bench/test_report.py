import base64
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from edgeclf.bench import BenchOptions, bench
from edgeclf.bench.assessment import recommend
from edgeclf.bench.measure import was_throttled
from edgeclf.bench.page import render_page
from edgeclf.bench.report import Details, Emulation, Example, GpuRun, State
from edgeclf.bench.tables import warnings
from edgeclf.cli.bench import print_report
from edgeclf.metrics.intervals import Drop
from tests.helpers.pages import HOSTILE, Page


@pytest.fixture(scope="module")
def result(topics):
    return bench(BenchOptions(bundles=[topics.out], data=topics.data))


def test_the_page_stands_alone_and_keeps_users_text_as_text(result):
    (report,) = result.bundles
    examples = [Example(HOSTILE + "!", HOSTILE, "b", None, 1)]
    details = replace(report.variants[-1].details, changes=examples, change_count=1, worst_mistakes=examples)
    variants = [*report.variants[:-1], replace(report.variants[-1], details=details)]
    report = replace(report, bundle=HOSTILE, labels=[HOSTILE, "b", "c"], variants=variants, notes=[HOSTILE])
    page = Page(
        render_page(replace(result, bundles=[report], recommendations=recommend([report], BenchOptions())))
    )
    assert "script" not in page.tags
    assert HOSTILE + "!" in page.text
    assert page.text.index(f"{HOSTILE}/") < page.text.index("Accuracy, latency and size")
    assert len(page.links) == 8
    charts = [
        base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"), validate=True)
        for link in page.links
    ]
    texts = ["".join(ElementTree.fromstring(chart).itertext()) for chart in charts]
    assert "<script>ale" in next(text for text in texts if "Confusion matrix" in text)


def test_the_confusion_matrix_is_that_of_the_recommended_file(result):
    for variant in result.bundles[0].variants[1:]:
        chosen = replace(result.recommendations[0], variant=variant.name, file=variant.file)
        page = render_page(replace(result, recommendations=[chosen]))
        assert re.findall('alt="Confusion matrix of (.*?)"', page) == [variant.name]


def test_the_changed_texts_are_those_that_disagree_and_stay_out_of_the_json(result):
    for variant in result.bundles[0].variants:
        assert variant.details.change_count == round(6 * (100 - variant.scores.agreement))
        assert sum(map(sum, variant.confusion)) == 600
    assert "details" not in result.as_json()["bundles"][0]["variants"][0]


@pytest.mark.parametrize(("ratio", "is_named"), [(0.5, False), (1.05, False), (2, True)])
def test_an_int8_file_that_is_slower_than_float_is_named(result, ratio, is_named):
    (report,) = result.bundles
    variants = [
        replace(each, ids_in_us=replace(each.ids_in_us, p50=ratio if each.name == "onnx int8" else 1))
        for each in report.variants
    ]
    found = [
        line.partition(":")[0] for line in warnings(replace(report, variants=variants)) if "slower" in line
    ]
    assert found == ["onnx int8 is slower than onnx float32"] * is_named


def with_every_part(result):
    (report,) = result.bundles
    parts = {
        "emulation": Emulation(1e3, 2e3, 3e6, (1, 3)),
        "gpu": GpuRun("a GPU", 25.0, {"1": 9, "32": 99, "512": 999}),
    }
    return replace(result, bundles=[replace(report, variants=[replace(report.variants[-1], **parts)])])


def test_every_key_of_the_json_is_documented(result):
    def keys(value):
        if isinstance(value, dict):
            return {
                *value,
                *(key for name, each in value.items() if name != "ids_per_second" for key in keys(each)),
            }
        return {key for each in value for key in keys(each)} if isinstance(value, list) else set()

    documented = set(re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs" / "bench.md").read_text()))
    assert keys(with_every_part(result).as_json()) - documented == set()


def test_each_table_says_how_its_figures_were_obtained(result, capsys):
    print_report(with_every_part(result), verbose=True)
    lines = capsys.readouterr().out.splitlines()
    *detailed, summary = [at for at, line in enumerate(lines) if line.startswith("---")]
    assert len(detailed) == 6
    assert all(re.search("(measured|emulated)$", lines[at - 3]) for at in detailed)
    assert lines[summary - 1].endswith("method")


def test_without_verbose_it_ends_with_one_short_table_and_the_recommendation(result, capsys):
    print_report(result, verbose=False)
    lines = capsys.readouterr().out.splitlines()
    (rule,) = [at for at, line in enumerate(lines) if line.startswith("---")]
    assert len(lines[rule]) <= 100
    assert lines[rule + 1].startswith("cpu: keras float32") and lines[rule + 5].startswith("cpu: onnx int8")
    (found,) = result.recommendations
    assert " ".join(lines[rule + 7 :]) == f"On cpu, ship {found.bundle}/{found.file}. {found.reason}"


def variant(result, name, cost, size, drop=Drop(0, -0.1, 0.1), accuracy=90):  # noqa: B008
    model = next(each for each in result.bundles[0].variants if each.name == name)
    scores = replace(model.scores, drop=drop, accuracy=accuracy)
    return replace(model, details=Details([1], [cost], [], 0, [], []), size_bytes=size, scores=scores)


@pytest.mark.parametrize(
    ("cost", "drop", "options", "expected"),
    [
        (105, Drop(0.2, 0.1, 0.3), {}, "model.onnx"),
        (115, Drop(0.2, 0.1, 0.3), {}, "baseline/model.onnx"),
        (50, Drop(1, 0.5, 1.5), {}, "baseline/model.onnx"),
        (50, Drop(1, -1, 3), {}, "model.onnx"),
        (50, Drop(1, -1, 3), {"max_drop": 0.5}, "baseline/model.onnx"),
        (50, Drop(0, 0, 0), {"max_latency": 1e-6}, None),
    ],
)
def test_the_fastest_file_within_the_limits_is_recommended(result, cost, drop, options, expected):
    variants = [variant(result, "onnx float32", 100, 400), variant(result, "onnx int8", cost, 100, drop)]
    found = recommend([replace(result.bundles[0], variants=variants)], BenchOptions(**options))
    assert [each.file for each in found] == [expected] * bool(expected)
    assert all(("--quantize none" in each.reason) == each.file.startswith("baseline") for each in found)


def test_a_quick_bundle_does_not_win_with_a_worse_model(result):
    reports = [
        replace(
            result.bundles[0],
            bundle=name,
            variants=[variant(result, "onnx int8", cost, 1, accuracy=accuracy)],
        )
        for name, cost, accuracy in (("quick", 1, 85), ("good", 9, 90), ("as good", 5, 89.8))
    ]
    assert [each.bundle for each in recommend(reports, BenchOptions())] == ["as good"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([0, 0], False),
        ([None], None),
        ([0, None], None),
        ([None, 4], True),
        ([0x50000, 0x50000], False),
        ([0, 0x20000], True),
        ([0, 8, 0], True),
    ],
)
def test_only_throttling_during_the_run_counts(flags, expected):
    assert was_throttled([State(None, None, each) for each in flags]) == expected
