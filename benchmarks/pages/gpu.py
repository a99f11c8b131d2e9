"""The page that compares a GPU with the same machine's CPU. It has no targets."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import table

TITLE = "Results on a GPU"


def _row(name: str, variant: Figures) -> list[str]:
    gpu = variant["gpu"]
    return [
        name,
        f"{variant['name']} ({variant['runtime']})",
        gpu["name"] if gpu else "one CPU core",
        f"{variant['scores']['accuracy']:.1f}%",
        f"{variant['ids_in_us']['mean']:,.0f}",
        f"{variant['batch_texts_per_second']:,.0f}",
        " / ".join(f"{rate:,.0f}" for rate in gpu["ids_per_second"].values()) if gpu else "",
    ]


def sections(measured: Measurements) -> list[str]:
    runs = measured.figures("bench")
    header = [
        "model",
        "variant",
        "device",
        "accuracy",
        "one text, model only (µs)",
        "predict_batch (texts/s)",
        "model only at batch 1 / 32 / 512 (texts/s)",
    ]
    rows = [_row(name, variant) for name, run in runs.items() for variant in run["variants"]]
    failures = [f"{name}: {failure}" for name, run in runs.items() for failure in run["failures"]]
    return [table("Accuracy, latency and throughput of each variant that ran", header, rows), *failures]
