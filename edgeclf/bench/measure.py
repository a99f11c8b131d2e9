"""The measuring loop, which is the same on every device.

The variants take turns in short rounds, so that background noise affects them all equally.
"""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from time import monotonic
from typing import Any

from edgeclf.bench.inputs import Inputs
from edgeclf.bench.options import BenchOptions
from edgeclf.bench.places import Place, Unreachable
from edgeclf.bench.places.local import describe
from edgeclf.bench.report import BundleReport, State
from edgeclf.bench.variant_runner import VariantRunner
from edgeclf.bench.variants import Variant, find_variants
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.progress import Detail, Progress

_THROTTLED_NOW, _THROTTLED_SINCE_BOOT = 0xF, 0xF0000  # bits of `vcgencmd get_throttled`


@dataclass(frozen=True)
class _Schedule:
    """How much to measure, and for how long. The defaults are for real hardware."""

    rounds: tuple[int, int] = (10, 50)  # the minimum and the maximum
    seconds_for_rounds: float = 4  # after the minimum, rounds continue until this time has passed
    texts_per_round: int = 100
    full_calls: int = 10  # calls per round on the full-length text
    seconds_per_timing: float = 0.3  # each timing within a round stops after this time
    batch_size: int = 512
    total_seconds: float = math.inf  # without --limit, only the texts done in this time are scored


_MEASURED = _Schedule()
_EMULATED = _Schedule(
    rounds=(1, 25),
    seconds_for_rounds=35,
    texts_per_round=4,
    full_calls=1,
    seconds_per_timing=math.inf,
    batch_size=8,
    total_seconds=105,
)


def was_throttled(states: Sequence[State]) -> bool | None:
    """Return whether the board was throttled during the run, or None if its flags do not show that.

    Throttling before the run does not count.
    """
    flags = [state.throttle_flags for state in states if state.throttle_flags is not None]
    if any(each & _THROTTLED_NOW or (each & ~flags[0] & _THROTTLED_SINCE_BOOT) for each in flags):
        return True
    return False if states and len(flags) == len(states) else None


def _for_each(place: Place, job: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Run `job` on each item in turn, or in parallel under emulation, where load does not affect counts."""
    if place.kind != "emulated":
        return list(map(job, items))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(job, items))


def _load_variants(
    place: Place, bundle: Bundle, inputs: Inputs, options: BenchOptions, stack: ExitStack, progress: Progress
) -> tuple[list[VariantRunner], dict[str, str]]:
    """Start a worker per variant on `stack`. Return the runners, and why each other variant was skipped."""
    variants, skipped = find_variants(bundle, place.kind, options.trust_code)
    settings = {
        "folder": place.stage(bundle),
        "place": place.kind,
        "full": inputs.full_text,
        "trust_code": options.trust_code,
        "custom_objects": list(options.custom_objects),
    }

    def load(variant: Variant) -> VariantRunner | None:
        progress(Detail(f"Loading {variant.name}", 0))
        ask = stack.enter_context(place.worker())
        try:
            if variant.format == C_FORMAT and place.cross_compile:
                library = place.cross_compile(bundle.read_model(variant.file))
                return VariantRunner(variant, ask, inputs, settings | {"library": str(library)})
            return VariantRunner(variant, ask, inputs, settings)
        except Unreachable:
            raise
        except EdgeclfError as error:
            skipped[variant.name] = str(error)
            return None

    runners = list(filter(None, _for_each(place, load, variants)))
    if place.kind == "gpu" and not runners:
        reasons = dict.fromkeys([skipped[variant.name] for variant in variants] or skipped.values())
        raise EdgeclfError(f"Nothing can run on a GPU here. {' '.join(reasons)}")
    if place.kind != "gpu" and not any(each.variant.shipped for each in runners):
        reasons = dict.fromkeys(skipped[Variant(each, bundle.quantization).name] for each in bundle.formats)
        raise EdgeclfError(f"Cannot run {bundle.folder} on {place.device}. {' '.join(reasons)}")
    return runners, skipped


def measure(
    place: Place, bundle: Bundle, inputs: Inputs, options: BenchOptions, progress: Progress
) -> BundleReport:
    """Measure every variant of one bundle on one device: first on single texts, and then in batches."""
    schedule = _EMULATED if place.profile else _MEASURED
    count, states = len(inputs.texts), []
    slim = ExportRecord.of(bundle).slim
    progress(f"Measuring {bundle.folder} on {count:,} texts")
    seconds, start = math.inf if options.limit else schedule.total_seconds, monotonic()

    def record_state() -> None:
        if place.kind in ("local", "remote"):
            states.append(State(**place.agent("state")))

    with ExitStack() as workers:
        record_state()
        runners, skipped = _load_variants(place, bundle, inputs, options, workers, progress)
        progress(Detail("Emulating" if place.profile else "Timing single texts", 0))
        # Instruction counts are deterministic, so no text needs to be repeated under emulation.
        rows = iter(range(count)) if place.profile else cycle(range(count))
        deadline, timeout = monotonic() + schedule.seconds_for_rounds, schedule.seconds_per_timing
        for round in range(schedule.rounds[1] if place.measures_speed else 0):
            chosen = list(islice(rows, schedule.texts_per_round))
            if not chosen or (round >= schedule.rounds[0] and monotonic() > deadline):
                break
            full_calls = 0 if place.profile and round else schedule.full_calls
            timing = partial(VariantRunner.time_singles, rows=chosen, full_calls=full_calls, seconds=timeout)
            _for_each(place, timing, runners)
            record_state()
        for at in range(0, count, schedule.batch_size):
            done = max(at / count, (monotonic() - start) / seconds)
            if at and done >= 1:
                break
            progress(Detail(f"Classified {at:,} texts", done))
            batch = slice(at, at + schedule.batch_size)
            _for_each(place, partial(VariantRunner.time_batch, rows=batch), runners)
        record_state()

        reference = next((each for each in runners if each.variant.mode is QuantizationMode.NONE), runners[0])
        scores = reference.scores
        variants = [each.report(scores, place.profile) for each in runners]

    notes, throttled = [*place.notes, *inputs.notes], was_throttled(states)
    if reference.variant.mode is not QuantizationMode.NONE:
        if options.max_drop is not None:
            raise EdgeclfError(f"--max-drop needs the Keras model or the baseline folder of {bundle.folder}.")
        notes.append("No float32 variant ran, so drop and agreement do not show the cost of quantization.")
    if len(scores) < count:
        notes.append(f"Time ran out after {len(scores):,} of the {count:,} texts. Pass --limit for more.")
    if (profile := place.profile) and place.measures_speed:
        slow, fast = profile.instructions_per_cycle
        notes.append(
            f"Latencies are estimated from instruction counts, at {profile.clock_ghz:g} GHz and {slow:g} to "
            f"{fast:g} instructions per cycle. They are not validated on hardware."
        )
    if throttled:
        notes.append("THROTTLED: heat or low voltage slowed the board down, so its latencies are too high.")
    elif throttled is None and states and place.facts["model"].startswith("Raspberry Pi"):
        notes.append("The board's throttle flags cannot be read, so it is unknown whether it was throttled.")
    return BundleReport(
        bundle=str(bundle.folder),
        device=place.device,
        machine=next((each.gpu.name for each in variants if each.gpu), describe(place.facts)),
        method="emulated" if place.profile else "measured",
        rows=len(scores),
        labels=bundle.labels,
        reference=reference.variant.name,
        variants=variants,
        skipped=skipped,
        tuned_on_this_data=inputs.tuned_on_this_data,
        before=states[0] if states else None,
        after=states[-1] if states else None,
        throttled=throttled,
        notes=notes,
        slim=slim,
        task=bundle.rule.task,
        thresholds=bundle.rule.thresholds,
    )
