"""edgeclf verify"""

from pathlib import Path
from typing import Annotated

import typer

from edgeclf.cli import flags
from edgeclf.processes import silenced
from edgeclf.runtime import self_check
from edgeclf.runtime.errors import LimitError


def verify(
    bundle: Annotated[Path, typer.Argument(help="A bundle folder.")] = Path("bundle"),
    config: flags.Config = None,
) -> None:
    """Check a bundle's files, and replay its self-check examples on each runtime of this machine."""
    with silenced():
        replays = self_check.verify(bundle)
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
