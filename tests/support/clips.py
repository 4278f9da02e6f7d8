"""Small clips that FFmpeg's own program makes, and tools to take their files apart."""

import struct
import subprocess

CODECS = {
    "mp4": "libx264",
    "mov": "mjpeg",
    "webm": "libvpx-vp9",
    "mkv": "libx265",
    "avi": "mpeg4",
    "ts": "libx264",
    "m2ts": "libx264",
    "mpg": "mpeg2video",
}


def ffmpeg(*words):
    command = ["ffmpeg", "-y", "-v", "error", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def clip(path, red="0", seconds=4, *more, size="64x48"):
    """Green at 25 frames a second, and red wherever the expression holds."""
    source = f"color=lime:{size}:25:{seconds},drawbox=c=red:t=fill:enable='{red}'"
    ffmpeg("-f", "lavfi", "-i", source, "-c:v", CODECS[path.suffix[1:]], *more, path)
    return path


def box(kind, *contents):
    body = b"".join(contents)
    return struct.pack(">I", 8 + len(body)) + kind + body


def boxes(data):
    """Each box of ISO's base media format, with its header."""
    found = []
    while data:
        size = int.from_bytes(data[:4])
        found.append(data[:size])
        data = data[size:]
    return found


def edited(data, path, change):
    """Applies `change` to the contents of the boxes at a path of types, and mends the sizes."""
    if not path:
        return change(data)
    return b"".join(
        box(path[0], edited(each[8:], path[1:], change)) if each[4:8] == path[0] else each
        for each in boxes(data)
    )
