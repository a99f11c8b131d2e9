"""Runs `edgeclf bench --device gpu --device cpu` on each model's default bundle.

A bundle that is already in the work folder is reused, so the GPU machine needs no TensorFlow.
"""

from benchmarks import command
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from edgeclf.bench import BenchOptions, bench

_TEXTS = 1000


def _bench(model: BenchmarkModel) -> Figures:
    folder = model.work / DEFAULT
    options = BenchOptions(
        bundles=[folder if folder.exists() else model.bundle(DEFAULT).folder],
        device=["gpu", "cpu"],
        data=model.test_file,
        limit=_TEXTS,
        trust_code="--trust-code" in model.flags,
    )
    report = bench(options).as_json()
    variants = [
        {key: value for key, value in variant.items() if key != "confusion"} | {"device": run["device"]}
        for run in report["bundles"]
        for variant in run["variants"]
    ]
    return {"variants": variants, "failures": report["failures"]}


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run = command.start("gpu", arguments)
    for model in command.models_of(arguments):
        run.measure(f"bench/{model.name}", _bench, model)
    command.finish(run)


if __name__ == "__main__":
    main()
