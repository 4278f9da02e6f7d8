"""The requests of the load test. What the command says of a picture is the right answer."""

import base64
import gzip
import io
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from load_clients import Case, post
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def photograph(width: int, height: int, kind: str = "JPEG", turn: int = 0) -> bytes:
    """The cat, with enough grain to make the file as large as a camera's."""
    with Image.open(ROOT / "models/cat.jpg") as cat:
        pixels = np.asarray(cat.rotate(turn).resize((width, height), Image.Resampling.BICUBIC))
    grain = np.random.default_rng(turn).normal(0, 5, (height, width, 1))
    file = io.BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(file, kind, quality=90)
    return file.getvalue()


def heavy_animation() -> bytes:
    """100 different frames of 1000x1000, in a small file."""
    rays = Image.linear_gradient("L").resize((1000, 1000)).point(lambda level: level // 32 * 32)
    first, *rest = (rays.rotate(3.6 * i) for i in range(100))
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest)
    return file.getvalue()


def offline(command: list[str], picture: bytes) -> Any:
    done = subprocess.run([*command, "-", "--json"], input=picture, capture_output=True)
    return json.loads(done.stdout)


def timed_case(infer: Path, model: Path, picture: bytes) -> Case:
    """The peer's scores differ a little from ours, so only the best class must agree."""
    best = offline([str(infer), str(model)], picture)["predictions"][0]["index"]
    return Case(
        post("/v1/classify", picture),
        lambda status, body: (
            status == 200 and json.loads(body)["results"][0]["predictions"][0]["index"] == best
        ),
    )


def essence(result: dict[str, Any]) -> tuple[object, ...]:
    code = result.get("error", {}).get("code")
    return result["verdict"], result["score"], result.get("predictions"), code


def mixed_cases(moderate: list[str]) -> list[Case]:
    """Every form of upload, with good and bad pictures, and requests that are wrong as a whole."""
    kinds = ["JPEG", "JPEG", "PNG", "WEBP", "GIF", "BMP"]
    good = [photograph(90 + 23 * i, 300 - 7 * i, kinds[i % 6], 15 * i) for i in range(24)]
    animation = io.BytesIO()
    first, *rest = (Image.open(io.BytesIO(photograph(64, 64, turn=turn))) for turn in (0, 60, 120))
    first.save(animation, "GIF", save_all=True, append_images=rest)
    good.append(animation.getvalue())
    bad = [picture[: len(picture) // 2] for picture in good[:8]] + [b"", b"<html>Gone</html>"]
    answers = {picture: essence(offline(moderate, picture)) for picture in good + bad}

    def case(pictures: list[bytes], body: bytes, *headers: str) -> Case:
        expected = [answers[picture] for picture in pictures]
        due = 422 if len(pictures) == 1 and pictures[0] in bad else 200
        return Case(
            post("/v1/moderate", body, *headers),
            lambda status, reply: (
                status == due and list(map(essence, json.loads(reply)["results"])) == expected
            ),
        )

    def refusal(due: int, wire: bytes) -> Case:
        return Case(wire, lambda status, body: status == due and "error" in json.loads(body))

    cases = [case([picture], picture) for picture in good + bad]
    for group in map(list, zip(good, bad, reversed(good), strict=False)):
        part = b'--cut\r\nContent-Disposition: form-data; name="file"\r\n\r\n%s\r\n'
        form = b"".join(part % picture for picture in group) + b"--cut--"
        text = json.dumps({"images": [base64.b64encode(picture).decode() for picture in group]})
        cases += [
            case(group, form, "Content-Type: multipart/form-data; boundary=cut"),
            case(group, gzip.compress(text.encode()), "Content-Encoding: gzip"),
        ]
    return cases + 3 * [
        refusal(400, post("/v1/moderate", b'{"image": ')),
        refusal(400, post("/v1/moderate", b"plain", "Content-Encoding: gzip")),
        refusal(400, b"not HTTP\r\n\r\n"),
        refusal(404, post("/v1/moderate?model=absent", good[0])),
        refusal(413, b"POST /v1/moderate HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"),
    ]
