"""The devices to tune for, and whether onnxruntime's int8 products pay there at medium sizes.

They do with an int8 dot-product instruction. Without one they take 13% more instructions than float, which
"any" accepts for half the time everywhere else.
"""

TARGETS = {"any": True, "cpu": True, "pi5": True, "pi": False, "pi4": False, "pi3": False, "pi-zero2": False}
