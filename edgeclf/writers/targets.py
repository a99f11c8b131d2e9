"""The devices that a file can be tuned for, and whether each has an int8 dot-product instruction."""

TARGETS = {"pi": False, "pi-zero2": False, "pi3": False, "pi4": False, "pi5": True, "cpu": True}
