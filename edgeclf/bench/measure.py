"""The measuring loop, the same in every place. The variants take turns, so that noise slows all alike."""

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

import numpy as np

from edgeclf.bench.inputs import Inputs
from edgeclf.bench.options import BenchOptions
from edgeclf.bench.places import Place, Unreachable
from edgeclf.bench.places.local import describe
from edgeclf.bench.recorder import Recorder
from edgeclf.bench.report import BundleReport, State
from edgeclf.bench.variants import Variant, find_variants
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.support.progress import Detail, Progress

_THROTTLED_NOW, _THROTTLED_SINCE_BOOT = 0xF, 0xF0000


@dataclass(frozen=True)
class _Pace:
    rounds: tuple[int, int]  # at least, and at most
    seconds_for_rounds: float  # between those two, until these have passed
    texts_a_round: int
    full_calls: int  # a round
    seconds_a_round: float
    texts_a_batch: int
    seconds: float = math.inf  # in all; the sample is what gets done in them


_MEASURED = _Pace(
    rounds=(10, 50),
    seconds_for_rounds=4,
    texts_a_round=100,
    full_calls=10,
    seconds_a_round=0.3,
    texts_a_batch=512,
)
_EMULATED = _Pace(
    rounds=(1, 25),
    seconds_for_rounds=35,
    texts_a_round=4,
    full_calls=1,
    seconds_a_round=math.inf,
    texts_a_batch=8,
    seconds=105,
)


def was_throttled(states: Sequence[State]) -> bool:
    flags = [state.throttle_flags or 0 for state in states]
    return any(each & _THROTTLED_NOW or (each & ~flags[0] & _THROTTLED_SINCE_BOOT) for each in flags)


def _for_each(place: Place, job: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """One after another, but on all cores under emulation, where a neighbour changes no count."""
    if place.kind != "emulated":
        return list(map(job, items))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(job, items))


def _start(
    place: Place,
    bundle: Bundle,
    inputs: Inputs,
    options: BenchOptions,
    workers: ExitStack,
    progress: Progress,
) -> tuple[list[Recorder], dict[str, str]]:
    variants, skipped = find_variants(bundle, place.kind)
    settings = {
        "folder": place.stage(bundle),
        "place": place.kind,
        "full_text": inputs.full_text,
        "trust_code": options.trust_code,
        "custom_objects": list(options.custom_objects),
    }

    def load(variant: Variant) -> Recorder | None:
        progress(Detail(f"Loading {variant.name}", 0))
        ask = workers.enter_context(place.worker())
        try:
            return Recorder(
                variant, ask, ask("load", format=variant.format, file=variant.file, **settings), inputs
            )
        except Unreachable:
            raise
        except EdgeclfError as error:
            skipped[variant.name] = str(error)
            return None

    recorders = list(filter(None, _for_each(place, load, variants)))
    if place.kind == "gpu" and not recorders:
        reasons = dict.fromkeys(skipped[variant.name] for variant in variants)
        raise EdgeclfError(f"Nothing can run on a GPU here. {' '.join(reasons)}")
    if place.kind != "gpu" and not any(each.variant.shipped for each in recorders):
        raise EdgeclfError(f"Cannot run {bundle.folder} on {place.device}. {skipped[variants[-1].name]}")
    return recorders, skipped


def measure(
    place: Place, bundle: Bundle, inputs: Inputs, options: BenchOptions, progress: Progress
) -> BundleReport:
    pace, count, states = _EMULATED if place.profile else _MEASURED, len(inputs.texts), []
    slim = ExportRecord.of(bundle).slim
    progress(f"Measuring {bundle.folder} on {count:,} texts")
    seconds, start = math.inf if options.limit else pace.seconds, monotonic()

    def note_state() -> None:
        if place.kind in ("local", "remote"):
            states.append(State(**place.agent("state")))

    with ExitStack() as workers:
        note_state()
        recorders, skipped = _start(place, bundle, inputs, options, workers, progress)
        progress(Detail("Counting instructions" if place.profile else "Timing single texts", 0))
        rows = iter(range(count)) if place.profile else cycle(range(count))  # a count repeats exactly
        deadline = monotonic() + pace.seconds_for_rounds
        for round in range(pace.rounds[1]):
            chosen = list(islice(rows, pace.texts_a_round))
            if not chosen or (round >= pace.rounds[0] and monotonic() > deadline):
                break
            full_calls = 0 if place.profile and round else pace.full_calls
            _for_each(
                place,
                partial(
                    Recorder.time_singles, rows=chosen, full_calls=full_calls, seconds=pace.seconds_a_round
                ),
                recorders,
            )
            note_state()
        for at in range(0, count, pace.texts_a_batch):
            done = max(at / count, (monotonic() - start) / seconds)
            if at and done >= 1:
                break
            progress(Detail(f"Classified {at:,} texts", done))
            _for_each(place, partial(Recorder.time_batch, rows=slice(at, at + pace.texts_a_batch)), recorders)
        note_state()

        reference = next(
            (each for each in recorders if each.variant.mode is QuantizationMode.NONE), recorders[0]
        )
        scores = np.array(reference.scores)
        variants = [each.report(scores, bundle.labels, place.profile) for each in recorders]

    notes, throttled = [*place.notes, *inputs.notes], was_throttled(states)
    if reference.variant.mode is not QuantizationMode.NONE:
        if options.max_drop is not None:
            raise EdgeclfError(f"--max-drop needs the Keras model or the baseline folder of {bundle.folder}.")
        notes.append(
            "No full-precision variant ran, so drop and agreement do not show what quantizing costs."
        )
    if len(scores) < count:
        notes.append(f"There was time for {len(scores):,} of the {count:,} texts. --limit N sets the sample.")
    if profile := place.profile:
        slow, fast = profile.instructions_per_cycle
        notes.append(
            f"Times are estimated from the instructions, at {profile.clock_ghz:g} GHz and {slow:g} to "
            f"{fast:g} instructions a cycle. They are not validated on hardware."
        )
    if throttled:
        notes.append("THROTTLED: the board ran slowed down, by heat or low voltage. Its times are too high.")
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
        tuned_on_this_data=inputs.tuned,
        before=states[0] if states else None,
        after=states[-1] if states else None,
        throttled=throttled,
        notes=notes,
        slim=slim,
    )
