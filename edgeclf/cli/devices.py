"""The `edgeclf devices` command."""

from edgeclf.cli.printing import print_lines, print_table
from edgeclf.support.options import Options
from edgeclf.support.profiles import user_folder


def run(options: Options) -> None:
    """List the devices that bench can measure, and what is ready or missing for each."""
    from edgeclf.bench.readiness import list_devices

    found = list_devices()
    rows = [{"device": each.name, "description": each.title, "status": each.state} for each in found]
    print_table(rows, left=3)
    print_lines(*dict.fromkeys(each.advice for each in found if each.advice))
    print(f"To measure any board, pass --host USER@BOARD. Put your own profiles in {user_folder()}.")
