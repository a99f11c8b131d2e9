"""The `edgeclf verify` command."""

from dataclasses import dataclass
from pathlib import Path

from edgeclf.runtime import self_check
from edgeclf.runtime.errors import LimitError
from edgeclf.support.options import FlagGroup, Options
from edgeclf.support.processes import silenced

_input = FlagGroup("Input")


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Options):
    bundle: Path = _input(Path("bundle"), "The bundle folder.", positional=True)
    trust_code: bool = _input(False, "Compile and run the bundle's C, even if you did not export it here.")


def run(options: VerifyOptions) -> None:
    """Check a bundle's files, and run its self-check examples on each installed runtime."""
    with silenced():
        results = self_check.verify(options.bundle, options.trust_code)
    for each in results:
        if each.library is None:
            print(f"{each.backend}: skipped. {each.why_skipped}")
            continue
        print(
            f"{each.backend} on {each.library}: {'FAILED' if each.failed else 'passed'}. "
            f"The token ids differ in {each.wrong_ids} of {each.examples} examples. "
            f"The scores differ by at most {each.largest_difference:.1g} (tolerance: {each.tolerance:g})."
        )
    if failed := " and ".join(each.backend for each in results if each.failed):
        raise LimitError(f"On this machine, {failed} would not give the answers that export checked.")
