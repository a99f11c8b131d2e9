"""Encodes, trains, saves and scores each architecture in turn, and then writes the report."""

import json
from dataclasses import replace

import numpy as np

from edgeclf.export import ExportOptions, export
from edgeclf.importers.frameworks import tf
from edgeclf.importers.tokenizers.training_run import TRAINING_FILE
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.support.progress import Detail, Progress
from edgeclf.training.fitting import fit
from edgeclf.training.folder import MODEL, PAGE, Folder
from edgeclf.training.loop import device_name, ranking_key
from edgeclf.training.options import TrainOptions
from edgeclf.training.page import render_page
from edgeclf.training.report import Exported, TrainedModel, TrainReport
from edgeclf.training.splits import Splits


def _train(
    arch: str, options: TrainOptions, splits: Splits, folder: Folder, notes: list[str], progress: Progress
) -> tuple[TrainedModel, bool]:
    """Train one architecture. Return the model and whether training was interrupted."""
    progress(f"{arch}: building the vocabulary and training")
    try:
        fitted = fit(arch, options, splits, notes, progress)
    except (tf.errors.ResourceExhaustedError, MemoryError):
        raise EdgeclfError(f"{arch} ran out of memory. Lower --words, --length or --batch-size.") from None
    history, is_refitted = fitted.history, fitted.solution and fitted.solution.refitted
    refit = {"fitted_digest": splits.parts["validation"].digest, "thresholds": fitted.thresholds}
    folder.save(arch, fitted.model, fitted.encoding.tokenizer, **refit if is_refitted else {})
    progress(Detail(f"{arch}: scoring the saved model"))
    # The first step is left out of the mean, because it also traces the graph.
    steps = history.step_seconds[1:] or history.step_seconds
    trained = TrainedModel(
        design=fitted.encoding.config,
        folder=folder.of(arch),
        parameters=fitted.model.count_params(),
        epochs=history.epochs,
        best_epoch=history.best_epoch,
        step_ms=1000 * float(np.mean(steps)) if steps else None,
        scores={name: fitted.score(name) for name in splits.parts},
        solution=fitted.solution,
        task=splits.task.name,
    )
    return trained, history.interrupted


def _exported(model: TrainedModel, notes: list[str], progress: Progress) -> TrainedModel:
    """Export the model, and return it with its file's size and latency. A failure only adds a note."""
    arch = model.design.arch
    progress(f"{arch}: exporting, to compare size and latency")
    try:
        options = ExportOptions(model=model.folder / MODEL, out=model.folder / "bundle", insist=True)
        report = export(options, lambda step: progress(Detail(f"{arch}: {step}")))
    except EdgeclfError as error:
        notes.append(f"{arch} was not exported. {error}")
        return model
    file = min(map(model_file, FORMATS), key=report.latency.__getitem__)
    return replace(model, exported=Exported(file, report.files[file].size, report.latency[file]))


def run(
    options: TrainOptions, splits: Splits, folder: Folder, notes: list[str], progress: Progress
) -> TrainReport:
    """Train every architecture, and return the report. Several are also exported, for comparison."""
    progress(f"Training on {device_name()}")
    models: list[TrainedModel] = []

    def best() -> str:
        balanced = options.class_weight == "balanced"
        return max(models, key=lambda each: ranking_key(each.scores["validation"], balanced)).design.arch

    def write_report() -> TrainReport:
        report = TrainReport(
            folder.path,
            device_name(),
            splits.labels,
            models,
            best(),
            interrupted,
            notes,
            folder.training_digest,
        )
        page, record = render_page(report), json.dumps(report.as_json(), indent=2) + "\n"
        folder.write({PAGE: page.encode("utf-8", "backslashreplace"), TRAINING_FILE: record.encode()})
        return report

    try:
        for arch in options.arch:
            model, interrupted = _train(arch, options, splits, folder, notes, progress)
            models.append(model)
            folder.choose(best())
            if model.scores["validation"].is_chance:
                notes.append(f"{arch} is no better than chance on the validation split.")
            if interrupted:
                notes.append("Training was stopped. The best weights so far are kept.")
                break
        if interrupted and folder.replaces_a_model:
            notes.append(
                f"The earlier model in {options.out} is unchanged, and this one is in {folder.path}."
            )
            return write_report()
        report = write_report()
    except BaseException:
        if not folder.replaces_a_model:
            folder.finish()  # keep the architectures that were completed
        raise
    folder.finish()
    models = [replace(model, folder=folder.of(model.design.arch)) for model in models]
    if len(options.arch) == 1 or interrupted:
        return replace(report, folder=folder.path, models=models)
    models = [_exported(model, notes, progress) for model in models]
    return write_report()
