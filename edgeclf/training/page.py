"""Renders a training report as a self-contained HTML page."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from matplotlib.ticker import MaxNLocator

from edgeclf.reports.charts import BLUE, GREEN, GREY, chart, new_axes
from edgeclf.reports.html import render
from edgeclf.tasks import TASKS
from edgeclf.training.model_config import settings_of
from edgeclf.training.options import ADAM_SETTINGS
from edgeclf.training.report import TrainedModel, TrainReport

_MEASURES: dict[str, Callable[[TrainedModel], float | None]] = {
    "Test accuracy (%)": lambda each: each.scores["test"].accuracy,
    "Test micro-F1 (%)": lambda each: each.scores["test"].micro_f1,
    "Test RMSE": lambda each: each.scores["test"].rmse,
    "Test macro-F1 (%)": lambda each: each.scores["test"].macro_f1,
    "Test loss": lambda each: each.scores["test"].loss,
    "Parameters": lambda each: each.parameters,
    "Training step (ms)": lambda each: each.step_ms,
    "int8 size (KiB)": lambda each: each.exported.size_bytes / 1024 if each.exported else None,
    "int8 latency (µs)": lambda each: each.exported.latency_us if each.exported else None,
}


@chart
def _curves(model: TrainedModel, measure: str) -> Any:
    """Plot the learning curves of one model. `measure` is "loss" or "accuracy"."""
    name = TASKS[model.task].quality_name if measure == "accuracy" else measure
    axes = new_axes(f"{name[0].upper()}{name[1:]} by epoch", "epoch", name + " (%)" * (measure == "accuracy"))
    for part, colour in (("train", GREY), ("validation", GREEN)):
        values = [getattr(epoch, f"{part}_{measure}") for epoch in model.epochs]
        axes.plot(range(1, len(values) + 1), values, marker=".", color=colour, label=part)
    axes.axvline(model.best_epoch, color="black", alpha=0.3, linestyle=":", label="best epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()
    return axes


@chart
def _bars(models: Sequence[TrainedModel], title: str) -> Any:
    """Plot one of `_MEASURES` for every model that has it."""
    values = {each.design.arch: value for each in models if (value := _MEASURES[title](each)) is not None}
    axes = new_axes(title, "", width=3.8, height=0.3 * len(models) + 0.9)
    bars = axes.barh(list(values), list(values.values()), color=BLUE)
    labels = [f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in values.values()]
    axes.bar_label(bars, labels, padding=3)
    axes.set_xticks([])
    axes.margins(x=0.3)
    axes.invert_yaxis()
    return axes


def _settings(model: TrainedModel) -> str:
    config = model.design
    used = settings_of(config.arch).difference(ADAM_SETTINGS if model.solution else ())
    return ", ".join(f"{key.replace('_', '-')} {each}" for key, each in asdict(config).items() if key in used)


def render_page(report: TrainReport) -> str:
    models = report.models
    compared = [
        title for title, measure in _MEASURES.items() if sum(measure(each) is not None for each in models) > 1
    ]
    rows, bars = [model.row() for model in models], [_bars(models, title) for title in compared]
    return render(
        "train.html", report=report, rows=rows, comparisons=bars, curves=_curves, settings=_settings
    )
