"""edgeclf devices"""

from edgeclf.cli.printing import print_table, printable


def devices() -> None:
    """List the devices that bench can measure, and what is ready or missing for each."""
    from edgeclf.bench.readiness import list_devices
    from edgeclf.profiles import user_folder

    found = list_devices()
    print_table(
        ["device", "what it is", "here"], [[each.name, each.title, each.state] for each in found], left=3
    )
    print("", *map(printable, dict.fromkeys(each.advice for each in found if each.advice)), sep="\n")
    print(f"Any board can be measured with --host USER@BOARD. Your own profiles go in {user_folder()}.")
