"""Usage: picture_seeds.py FOLDER. Writes small pictures of every kind for picture_fuzzer."""

import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms

MODES = {
    "JPEG": ["L", "RGB", "CMYK"],
    "PNG": ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"],
    "GIF": ["L", "P", "RGBA"],
    "WEBP": ["RGB", "RGBA"],
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "TIFF": ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16"],
    "AVIF": ["RGB", "RGBA"],
    "HEIF": ["RGB", "RGBA"],
}
OPTIONS: list[tuple[str, Mapping[str, object]]] = [
    ("JPEG", {"progressive": True}),
    ("JPEG", {"restart_marker_blocks": 1}),
    ("WEBP", {"lossless": True}),
    ("TIFF", {"big_tiff": True}),
    *(("TIFF", {"compression": kind}) for kind in ["tiff_lzw", "packbits", "jpeg"]),
]


def encoded(picture: Image.Image, kind: str, **options: object) -> bytes:
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def bmp(depth: int, compression: int, table: bytes, pixels: bytes) -> bytes:
    """One of 4x2 pixels, in the forms that Pillow does not write."""
    header = struct.pack("<IiiHHI20x", 40, 4, 2, 1, depth, compression)
    return struct.pack("<2sI4xI", b"BM", 0, 54 + len(table)) + header + table + pixels


def converted(animation: bytes) -> Iterator[bytes]:
    """JPEG XL and videos, which Pillow does not write."""
    ffmpeg = ["ffmpeg", "-v", "error", "-i", "in.png", "-c:v"]
    commands = [
        ["cjxl", "--quiet", "in.png", "out.jxl"],
        [*ffmpeg, "libx264", "out.mp4"],
        [*ffmpeg, "mjpeg", "out.mov"],
        [*ffmpeg, "libvpx", "-auto-alt-ref", "0", "out.webm"],
        [*ffmpeg, "libvpx-vp9", "-attach", "in.png", "-metadata:s:t", "mimetype=a/b", "out.mkv"],
        [*ffmpeg, "libx265", "-x265-params", "log-level=none", "out.ts"],
        [*ffmpeg, "mpeg4", "out.avi"],
        [*ffmpeg, "mpeg2video", "-r", "25", "out.mpg"],
        [*ffmpeg, "libx264", "-movflags", "dash+global_sidx", "fragments.mp4"],
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.png").write_bytes(animation)
        for command in commands:
            subprocess.run(command, cwd=folder, check=True)
            yield Path(folder, command[-1]).read_bytes()


def seeds() -> Iterator[bytes]:
    pillow_heif.register_heif_opener()
    noise = np.random.default_rng(0).integers(0, 4, (10, 18, 4), np.uint8) * 85
    picture = Image.fromarray(noise)
    frames = [picture.copy() for _ in range(3)]
    for number, frame in enumerate(frames):
        frame.paste((255, 0, 0, 127 * number), (4 * number, number, 9, 7))
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

    for kind, modes in MODES.items():
        for mode in modes:
            yield encoded(picture.convert("L" if mode == "I;16" else "RGBA").convert(mode), kind)
        yield encoded(picture.convert("RGB"), kind, exif=exif.tobytes())
        yield encoded(picture.convert("RGB"), kind, icc_profile=profile)
    for kind, options in OPTIONS:
        yield encoded(picture.convert("RGB"), kind, **options)
    for kind in ["WEBP", "TIFF", "AVIF", "HEIF"]:
        yield encoded(picture, kind, save_all=True, append_images=frames)
    for blend, disposal in enumerate([[0, 1, 2, 0], [2, 0, 0, 1]]):
        animation = {"save_all": True, "append_images": frames, "disposal": disposal}
        yield encoded(picture, "PNG", blend=blend, **animation)
        yield encoded(picture, "GIF", interlace=bool(blend), **animation)
    small = encoded(picture.convert("RGB"), "JPEG")
    for file in converted(
        encoded(picture, "PNG", save_all=True, append_images=frames, duration=200)
    ):
        yield from (file, small + file)
    tags = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 44, 514, 4, 1, len(small), 0)
    thumbnail = b"Exif\0\0II*\0\x08\0\0\0\0\0\x0e\0\0\0" + tags + small
    yield encoded(picture.convert("RGB"), "JPEG", exif=thumbnail) + small
    yield encoded(picture.resize((600, 20)), "PNG")
    yield bmp(8, 1, bytes(range(16)), bytes([1, 1, 0, 3, 2, 3, 1, 0, 0, 0, 0, 2, 1, 0, 2, 2, 0, 1]))
    yield bmp(4, 2, bytes(range(16)), bytes([4, 0x12, 0, 0, 0, 3, 0x12, 0x30, 0, 1]))
    yield bmp(16, 3, struct.pack("<3I", 0xF800, 0x07E0, 0x001F), bytes(range(16)))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"{number}.picture").write_bytes(seed)
