"""edgeclf verify"""

from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime import self_check
from edgeclf.runtime.errors import LimitError
from edgeclf.support.options import FlagGroup, Options
from edgeclf.support.processes import silenced


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Options):
    bundle: Path = FlagGroup("Input")(Path("bundle"), "The bundle folder.", positional=True)


def run(options: VerifyOptions) -> None:
    """Check a bundle's files, and replay its self-check examples on each runtime of this machine."""
    with silenced():
        replays = self_check.verify(options.bundle)
    for each in replays:
        if each.library is None:
            print(f"{each.backend}: skipped, no runtime is installed")
            continue
        print(
            f"{each.backend} on {each.library}: {'FAILED' if each.failed else 'passed'}. "
            f"{each.examples} examples, {each.wrong_ids} with other ids; "
            f"scores differ by {each.largest_difference:.1g} at most, of {each.tolerance:g} allowed."
        )
    if failed := [each.backend for each in replays if each.failed]:
        raise LimitError(f"Here, {' and '.join(failed)} would not give the answers that export checked.")
