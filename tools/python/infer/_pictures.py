"""Turns Pillow's images and file objects into what the native module reads."""

import sys
from typing import Any, BinaryIO

from infer._types import Error


def read_file(file: BinaryIO, limit: int) -> bytearray:
    """Reads from the file's present position, and stops once that is past `limit` bytes."""
    contents = bytearray()
    while len(contents) <= limit and (chunk := file.read(1 << 20)):
        if isinstance(chunk, str):
            raise TypeError("a picture's file must be open in binary mode")
        contents += chunk
    return contents


def pillow_pixels(image: Any, limit: int) -> Any:
    """The upright pixels as a grey, RGB or RGBA array. None if `image` is not one of Pillow's."""
    if "PIL.Image" not in sys.modules or not isinstance(image, sys.modules["PIL.Image"].Image):
        return None
    import numpy as np
    from PIL import ImageOps

    width, height = image.size
    if width * height > limit:
        raise Error("limit_exceeded", f"{width}x{height} is past the limit of {limit} pixels")
    if image.mode in ("I", "F"):
        raise Error("bad_image", f"the mode {image.mode} has no set white: convert it to L or RGB")
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):
            return np.rint(np.asarray(image) / 257).astype(np.uint8)
        has_alpha = image.mode[-1] in "Aa" or "transparency" in image.info
        mode = "RGBA" if has_alpha else "L" if image.mode == "L" else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))
    except (OSError, SyntaxError, ValueError) as error:  # Pillow decodes only now.
        raise Error("bad_image", f"Pillow cannot give the pixels: {error}") from error
