"""Everyday ways to put a photo into a larger picture. Each layout varies with its `Random`."""

import io
from collections.abc import Callable
from functools import partial
from random import Random

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

Box = tuple[int, int, int, int]  # Left, top, width and height
Photos = Callable[[], Image.Image]  # Gives another photo at each call.
WORDS = ["when", "you", "see", "what", "the", "neighbours", "did", "last", "night"]


def posted(picture: Image.Image, random: Random) -> bytes:
    """As a site passes it on: a JPEG, and a third of the time a smaller one."""
    scale = random.choice([1, 1, random.uniform(0.6, 0.9)])
    width, height = (round(scale * length) for length in picture.size)
    picture = picture.resize((width, height), Image.Resampling.LANCZOS)
    picture.save(file := io.BytesIO(), "JPEG", quality=random.choice([70, 85, 85, 92]))
    return file.getvalue()


def pasted(
    canvas: Image.Image, photo: Image.Image, left: int, top: int, radius: int = 0
) -> Image.Image:
    mask = Image.new("L", photo.size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, *photo.size), radius, fill=255)
    canvas.paste(photo, (left, top), mask)
    return canvas


def within(photo: Image.Image, width: float, height: float) -> Image.Image:
    return ImageOps.contain(photo, (round(width), round(height)))


def write(canvas: Image.Image, left: int, top: int, size: int, ink: str, random: Random) -> None:
    words = " ".join(random.sample(WORDS, 5))
    ImageDraw.Draw(canvas).text((left, top), words, ink, ImageFont.load_default(size))


def collage(cells: list[Box], photo: Image.Image, others: Photos, random: Random) -> Image.Image:
    """Half of the collages have gaps between their cells."""
    gap = random.choice([0, 0, 0, 2, 6, 16])
    rim = random.choice([0, gap])
    width = max(left + width for left, _, width, _ in cells) + 2 * rim - gap
    height = max(top + height for _, top, _, height in cells) + 2 * rim - gap
    canvas = Image.new("RGB", (width, height), random.choice(["white", "white", "black", "pink"]))
    for index, (left, top, width, height) in enumerate(random.sample(cells, len(cells)), 1):
        cell = ImageOps.fit(photo if index == len(cells) else others(), (width - gap, height - gap))
        pasted(canvas, cell, left + rim, top + rim)
    return canvas


def grid(
    columns: int, rows: int, photo: Image.Image, others: Photos, random: Random
) -> Image.Image:
    width = random.randrange(700, 1300) // columns
    height = round(width * random.choice([1, 1, 0.75, 1.25]))
    cells = [(x * width, y * height, width, height) for x in range(columns) for y in range(rows)]
    return collage(cells, photo, others, random)


def mosaic(photo: Image.Image, others: Photos, random: Random) -> Image.Image:
    """Five cells of unequal sizes."""
    cells = [(0, 0, 1080, random.randrange(800, 1300))]
    while len(cells) < 5:
        cells.sort(key=lambda cell: cell[2] * cell[3])
        left, top, width, height = cells.pop()
        cut = round(max(width, height) * random.uniform(0.35, 0.65))
        if width > height:
            cells += [(left, top, cut, height), (left + cut, top, width - cut, height)]
        else:
            cells += [(left, top, width, cut), (left, top + cut, width, height - cut)]
    return collage(cells, photo, others, random)


def inset(photo: Image.Image, others: Photos, random: Random) -> Image.Image:
    """A third as wide as another photo: anywhere on it, near a corner, or in a corner."""
    width = random.randrange(700, 1300)
    canvas = ImageOps.fit(others(), (width, round(width * random.choice([0.75, 1]))))
    photo = within(photo, width / 3, canvas.height * 0.8)
    margin = random.choice([None, None, 20, 0])
    left, top = (
        random.randrange(room) if margin is None else random.choice([margin, room - margin])
        for room in (canvas.width - photo.width, canvas.height - photo.height)
    )
    return pasted(canvas, photo, left, top)


def framed(photo: Image.Image, _: Photos, random: Random) -> Image.Image:
    share = random.choice([0.03, 0.03, 0.1, 0.2])
    across = round(share * photo.width)
    down = random.choice([across, round(share * photo.height)])
    colour = random.choice(["white", "white", "black", "teal"])
    canvas = Image.new("RGB", (photo.width + 2 * across, photo.height + 2 * down), colour)
    return pasted(canvas, photo, across, down)


def captioned(photo: Image.Image, _: Photos, random: Random) -> Image.Image:
    bar = round(photo.height * random.uniform(0.12, 0.35))
    paper, ink = random.choice([("white", "black"), ("white", "black"), ("black", "white")])
    canvas = Image.new("RGB", (photo.width, photo.height + bar), paper)
    is_above = random.random() < 0.7
    for line in range(2):
        top = (0 if is_above else photo.height) + bar // 10 + line * bar * 2 // 5
        write(canvas, 8, top, max(bar // 3, 6), ink, random)
    return pasted(canvas, photo, 0, bar if is_above else 0)


def screenshot(photo: Image.Image, _: Photos, random: Random) -> Image.Image:
    """A chat on a phone, light or dark."""
    paper, bubble, ink = random.choice(
        [
            ("white", "#e9e9eb", "black"),
            ("#ece5dd", "#dcf8c6", "black"),
            ("#101418", "#26303a", "white"),
        ]
    )
    width, height = random.choice([(750, 1334), (1080, 1920), (1080, 2340)])
    unit = width // 30
    canvas = Image.new("RGB", (width, height), paper)
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, 0, width, 4 * unit), "#075e54")
    write(canvas, 3 * unit, unit, 3 * unit // 2, "white", random)
    photo = within(photo, width * random.uniform(0.5, 0.8), height * 0.45)
    top, place = 5 * unit, random.randrange(4)
    for index in range(20):
        if index == place:
            left = random.choice([unit, width - unit - photo.width])
            if random.random() < 0.5:
                around = (left - 8, top - 8, left + photo.width + 8, top + photo.height + 8)
                draw.rounded_rectangle(around, unit // 2, bubble)
            pasted(canvas, photo, left, top, random.choice([0, unit // 2, unit]))
            top += photo.height + unit
        left = random.choice([unit, 9 * unit])
        draw.rounded_rectangle((left, top, left + 20 * unit, top + 3 * unit), unit, bubble)
        write(canvas, left + unit, top + unit, unit, ink, random)
        top += 4 * unit
    return canvas


def story(photo: Image.Image, _: Photos, random: Random) -> Image.Image:
    """9:16, on a blurred copy of the photo."""
    backdrop = ImageOps.fit(photo, (90, 160)).filter(ImageFilter.GaussianBlur(3))
    canvas = backdrop.resize((720, 1280), Image.Resampling.BILINEAR)
    photo = within(photo, random.choice([720, 600]), 1000)
    return pasted(canvas, photo, (720 - photo.width) // 2, (1280 - photo.height) // 2)


LAYOUTS: dict[str, Callable[[Image.Image, Photos, Random], Image.Image]] = {
    "Two side by side": partial(grid, 2, 1),
    "Grid of four": partial(grid, 2, 2),
    "Grid of nine": partial(grid, 3, 3),
    "Grid of sixteen": partial(grid, 4, 4),
    "Mosaic of five": mosaic,
    "Inset": inset,
    "Frame": framed,
    "Caption": captioned,
    "Chat screenshot": screenshot,
    "Story": story,
}
