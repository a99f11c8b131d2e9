"""The `edgeclf train` command."""

import shlex

from edgeclf.cli.printing import ProgressDisplay, print_lines, print_table
from edgeclf.training import TrainOptions, train
from edgeclf.training.folder import PAGE


def run(options: TrainOptions) -> None:
    """Train a classifier on labelled texts, into a folder where export and bench need no flags."""
    report = train(options, ProgressDisplay())
    print_table([model.row() for model in report.models])
    print_lines(*report.summary(), f"Wrote {report.folder}. The charts are in {report.folder / PAGE}.")
    print_lines("", f"Next: cd {shlex.quote(str(report.folder))} && edgeclf export && edgeclf bench")
    if report.interrupted:
        raise KeyboardInterrupt
