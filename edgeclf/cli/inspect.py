"""The `edgeclf inspect` command."""

import shlex
from dataclasses import MISSING, dataclass
from pathlib import Path

from edgeclf.cli.export import print_slimming
from edgeclf.cli.printing import print_lines, print_table
from edgeclf.export.inspection import ModelSummary, inspect_model
from edgeclf.importers.options import OUTPUT_HELP, WEIGHTS_HELP, CodeOptions
from edgeclf.reports.export_record import ExportRecord
from edgeclf.reports.export_tables import file_row
from edgeclf.reports.units import size
from edgeclf.runtime.bundle import MANIFEST, PENDING_FILES, Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.support.options import FlagGroup

_input = FlagGroup("Input")


@dataclass(frozen=True, kw_only=True)
class InspectOptions(CodeOptions):
    path: Path = _input(MISSING, "A Keras model, or a bundle folder.", positional=True)
    weights: Path | None = _input(None, WEIGHTS_HELP)
    output: str | None = _input(None, OUTPUT_HELP)


def run(options: InspectOptions) -> None:
    """Show a model's layers and how to export it, or what a bundle holds and what export measured."""
    path, weights = options.path, options.weights
    if (path / MANIFEST).exists() or (path / PENDING_FILES).exists():
        _print_bundle(Bundle(path))
        return
    arguments = [str(path), "--weights", str(weights)] if weights else [str(path)]
    if options.output:
        arguments += ["--output", options.output]
    if options.trust_code:
        arguments.append("--trust-code")
    for reference in options.custom_objects:
        arguments += ["--custom-objects", reference]
    summary = inspect_model(path, weights, options.custom_objects, options.trust_code, options.output)
    _print_model(path, summary, arguments)


def _print_model(path: Path, summary: ModelSummary, arguments: list[str]) -> None:
    """Print a model's layers, and an export command that starts with `arguments`."""
    counted = "" if summary.parameters is None else f", {summary.parameters:,} parameters"
    print_lines(f"{path}: Keras {summary.saved_by}, {size(summary.size_bytes)}{counted}")
    rows = [
        {"layer": each.name, "class": each.kind, "output shape": each.output}
        | ({} if each.parameters is None else {"parameters": f"{each.parameters:,}"})
        for each in summary.layers
    ]
    if rows:
        print_table(rows)
    if summary.route:
        route = f"Route: {summary.route}. {summary.unsupported_reason or ''}".rstrip()
        print_lines(f"{summary.interface}\n{route}")
    else:
        print("Route: not known until the model can be built.")
    print_lines(
        "", " ".join(["edgeclf export", shlex.join(arguments), *summary.missing]), "", "Fill in these flags:"
    )
    print_lines(*(f"  {flag}: {why}" for flag, why in summary.missing.items()))


def _describe(text: TextSpec) -> str:
    shape = f"{text.length:,} tokens, {text.padding}-padding, {text.truncating}-truncation"
    if text.split == "none":
        return f"{shape}; no tokenizer, so the app calls predict_ids"
    steps = [shape, "split into characters" if text.split == "character" else "split into words"]
    if text.lower != "none":
        steps.append("lower-cased")
    if text.ngrams != (1,):
        steps.append(f"n-grams {list(text.ngrams)}")
    if text.subwords:
        steps.append(f"character n-grams {list(text.subwords)} within words")
    if text.accents != "keep":
        steps.append("accents stripped")
    if text.longest_match:
        steps.append("scripts without spaces split by longest match")
    if text.rewrites:
        steps.append(f"{len(text.rewrites):,} words replaced or dropped")
    if rules := text.cleaning:
        steps.append(f"cleaned by {len(rules.replace)} replacements and {len(rules.stop_words)} stop words")
    return "; ".join(steps)


def _print_bundle(bundle: Bundle) -> None:
    record, thresholds = ExportRecord.of(bundle), ", ".join(f"{each:.4g}" for each in bundle.rule.thresholds)
    print_lines(
        f"{bundle.folder}: bundle format {bundle.manifest.format_version}, from edgeclf {record.edgeclf}",
        f"Model: {record.keras.path or 'in memory'}, {record.route} route, for --device {record.device}",
        f"Task: {bundle.rule.task}" + (f", with the thresholds {thresholds}" if thresholds else ""),
        f"Labels: {', '.join(bundle.labels)}",
        f"Text: {_describe(bundle.text)}",
        f"Vocabulary: {len(bundle.vocabulary()):,} entries",
        f"The files were checked against Keras on {record.check.on}.",
    )
    if cut := record.check.cut:
        print(f"The sequence length truncates {cut.texts_cut:,} of those {cut.rows:,} texts.")
    rows = [
        file_row(name, file, bool(record.check.data_digest), bundle.rule.task)
        | {"largest error": f"{file.check.max_difference:.0e}", "state": _state(bundle, name)}
        for name, file in record.check.files.items()
    ]
    print_table(rows)
    print_slimming(record.slim, bundle.rule.task)


def _state(bundle: Bundle, name: str) -> str:
    """Return whether a file of the bundle is "intact", "changed" or "absent"."""
    try:
        bundle.read_model(name)
    except EdgeclfError:
        return "changed" if bundle.path(name).exists() else "absent"
    return "intact"
