"""Prints resize_cases.inc: checksums of what Pillow 12 makes of the tests' noise.

Pillow 13 orders the two passes differently for some portrait sizes, so it will not do.
"""

import sys
import zlib

import PIL
from PIL import Image

# In the order of Preprocessing::Filter.
FILTERS = ["NEAREST", "BOX", "BILINEAR", "HAMMING", "BICUBIC", "LANCZOS"]

Size = tuple[int, int]
Box = tuple[int, int, int, int]

CASES: list[tuple[str, Size, Size, Box | None]] = [
    ("shrinking", (97, 61), (32, 23), None),
    ("shrinking a portrait", (45, 160), (31, 40), None),
    ("shrinking by three", (96, 63), (32, 21), None),
    ("shrinking to a pixel", (33, 17), (1, 1), None),
    ("enlarging", (13, 9), (47, 50), None),
    ("enlarging by three", (20, 16), (60, 48), None),
    ("enlarging a pixel", (1, 1), (5, 4), None),
    ("wider and lower", (20, 70), (45, 30), None),
    ("the same width", (40, 50), (40, 21), None),
    ("the same height", (50, 40), (77, 40), None),
    ("the same size", (19, 11), (19, 11), None),
    ("very tall", (5, 640), (16, 24), None),
    ("just short of very tall", (5, 500), (16, 24), None),
    ("very tall and enlarged", (2, 201), (5, 230), None),
    ("very tall and cropped", (7, 900), (12, 50), (3, 11, 9, 37)),
    ("very wide", (640, 5), (24, 16), None),
    ("shrunk and cropped", (120, 80), (54, 36), (11, 2, 43, 34)),
    ("enlarged and cropped", (15, 22), (36, 52), (2, 10, 34, 42)),
]


def noise(size: Size) -> Image.Image:
    """The same as noise() in tests/support/pictures.cpp."""
    state = 1
    samples = bytearray()
    for _ in range(size[0] * size[1] * 3):
        state = (state * 1664525 + 1013904223) % 2**32
        samples.append(min(max((state >> 23) - 128, 0), 255))
    return Image.frombytes("RGB", size, bytes(samples))


def braced(numbers: tuple[int, ...]) -> str:
    return "{" + ", ".join(map(str, numbers)) + "}"


def main() -> None:
    if not PIL.__version__.startswith("12."):
        sys.exit(f"Pillow 12 is needed, not {PIL.__version__}")
    print(f"// Printed by resize_cases.py with Pillow {PIL.__version__}.")
    for name, source, target, crop in CASES:
        box = crop or (0, 0, *target)
        results = (noise(source).resize(target, Image.Resampling[f]).crop(box) for f in FILTERS)
        sums = ", ".join(f"0x{zlib.crc32(result.tobytes()):08x}" for result in results)
        print(f'{{"{name}", {braced(source)}, {braced(target)}, {braced(box)},\n {{{sums}}}}},')


if __name__ == "__main__":
    main()
