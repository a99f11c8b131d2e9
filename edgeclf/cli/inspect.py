"""edgeclf inspect"""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeclf.bench.statistics import Drop
from edgeclf.cli import flags
from edgeclf.cli.printing import print_slimming, print_table, printable
from edgeclf.inspection import ModelSummary, inspect_model
from edgeclf.runtime.bundle import MANIFEST, PENDING_FILES, Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec
from edgeclf.slimming.record import read_record
from edgeclf.units import percent, size


def inspect(
    path: Annotated[Path, typer.Argument(help="A model, or a bundle folder.")],
    weights: flags.Weights = None,
    custom_objects: flags.CustomObjects = None,
    trust_code: flags.TrustCode = False,
    config: flags.Config = None,
) -> None:
    """Show a model's layers and how to export it, or what a bundle holds and what was measured."""
    if (path / MANIFEST).exists() or (path / PENDING_FILES).exists():
        try:
            _print_bundle(Bundle(path))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise EdgeclfError(f"{path / MANIFEST} is damaged: {error!r}") from None
        return
    given = [str(path), *(["--weights", str(weights)] if weights else []), *["--trust-code"] * trust_code]
    given += [word for reference in custom_objects or () for word in ("--custom-objects", reference)]
    _print_model(path, inspect_model(path, weights, custom_objects or (), trust_code), given)


def _print_model(path: Path, summary: ModelSummary, given: list[str]) -> None:
    counted = "" if summary.parameters is None else f", {summary.parameters:,} parameters"
    print(printable(f"{path}: Keras {summary.saved_by}, {size(summary.size_bytes)}{counted}"))
    if summary.layers:
        rows = [
            [each.name, each.kind, each.output, "-" if each.parameters is None else f"{each.parameters:,}"]
            for each in summary.layers
        ]
        print_table(["layer", "class", "output", "parameters"], rows)
    if summary.route:
        print(printable(f"\n{summary.interface}\nRoute: {summary.route}. {summary.obstacle or ''}".rstrip()))
    else:
        print("\nRoute: not known until the model can be built.")
    print(f"\nedgeclf export {shlex.join(given)}", *map(printable, summary.missing))
    print(
        "\nStill missing:",
        *(printable(f"  {flag}: {why}") for flag, why in summary.missing.items()),
        sep="\n",
    )


def _describe(text: TextSpec) -> str:
    sides = f"{text.length:,} ids, padding {text.padding}, truncating {text.truncating}"
    if text.split == "none":
        return f"{sides}; no tokenizer, so the app calls predict_ids"
    steps = [sides, "characters" if text.split == "character" else "words"]
    steps += ["lower-cased"] * (text.lower != "none") + [f"n-grams {list(text.ngrams)}"] * (
        text.ngrams != (1,)
    )
    if rules := text.cleaning:
        steps.append(f"cleaned by {len(rules.replace)} replacements and {len(rules.stop_words)} stop words")
    return "; ".join(steps)


def _print_bundle(bundle: Bundle) -> None:
    manifest, check = bundle.manifest, bundle.manifest["check"]
    lines = [
        f"{bundle.folder}: bundle format {manifest['format_version']}, from edgeclf {manifest['edgeclf']}",
        f"Model: {manifest['keras']['path'] or 'live'}, by the {manifest.get('route', 'fast')} route, "
        f"for --device {manifest['device']}",
        f"Labels: {', '.join(bundle.labels)}",
        f"Text: {_describe(bundle.text)}",
        f"Vocabulary: {len(bundle.vocabulary()):,} entries",
        f"Checked against Keras on {check['on']}",
    ]
    if cut := check["cut"]:
        lines.append(f"The length cuts {cut['texts_cut']:,} of those {cut['rows']:,} texts")
    print(*map(printable, lines), sep="\n")
    rows = [_file_row(bundle, name, report) for name, report in check["files"].items()]
    header = [
        "file",
        "weights",
        "size",
        "rows",
        "accuracy",
        "agreement",
        "drop, points (95%)",
        "largest error",
        "state",
    ]
    print_table(header, rows)
    print_slimming(read_record(manifest))


def _file_row(bundle: Bundle, name: str, report: dict[str, Any]) -> list[str]:
    check, state = report["check"], "intact"
    try:
        bundle.read(name)
    except EdgeclfError:
        state = "changed" if bundle.path(name).exists() else "absent"
    return [
        name,
        "float32" if report["quantize"] == "none" else report["quantize"],
        size(report["size"]),
        f"{check['rows']:,}",
        percent(check["accuracy"]),
        percent((report.get("with_variations") or check)["agreement"])
        if bundle.manifest["check"]["data_digest"]
        else "unchecked",
        str(Drop(**check["drop"])) if check["drop"] else "-",
        f"{check['max_difference']:.0e}",
        state,
    ]
