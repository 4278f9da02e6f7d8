"""Moderating finds the pictures in a picture: for the rules, and for the block list."""

import itertools

import matplotlib.cbook
import numpy as np
import pytest
from heads import answer, answers
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from serving import ROOT, run

CAT = Image.open(ROOT / "models/cat.jpg").convert("RGB")
FACE = Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
NEVER = "--review", "1", "--block", "1"


def scenery(size, seed=0):
    """Blotches with soft edges, and hardly any red."""
    levels = np.random.default_rng(seed).integers(0, [60, 256, 256], (13, 13, 3), np.uint8)
    return Image.fromarray(levels).resize(size, Image.Resampling.BICUBIC)


def collage(cells, gap=0):
    """The photo's place is the first cell."""
    size = max(x + w for x, _, w, _ in cells), max(y + h for _, y, _, h in cells)
    canvas = Image.new("RGB", size, "white")
    cells = [(x, y, w - gap, h - gap) for x, y, w, h in cells]
    for seed, (x, y, *size) in enumerate(cells):
        canvas.paste(scenery(size, seed), (x, y))
    return canvas, cells[0]


def grid(columns, rows, gap=0):
    places = itertools.product(reversed(range(columns)), range(rows))
    return collage([(301 * x, 203 * y, 301, 203) for x, y in places], gap)


def page(size, paper, ink, box):
    canvas = Image.new("RGB", size, paper)
    lines = itertools.cycle(["look at what I saw today", "on my way home from work", "so cute"])
    for top, line in zip(range(8, size[1], 40), lines, strict=False):
        if not box[1] - 36 < top < box[1] + box[3]:
            ImageDraw.Draw(canvas).text((10, top), line, ink, font_size=24)
    return canvas, box


LAYOUTS = {
    "pair": grid(2, 1),
    "nine": grid(3, 3),
    "sixteen with gaps": grid(4, 4, gap=9),
    "mosaic": collage([(520, 270, 380, 330), (0, 0, 520, 600), (520, 0, 380, 270)]),
    "inset": (scenery((1000, 750)), (571, 93, 333, 222)),
    "inset in a corner": (scenery((1000, 750)), (0, 528, 333, 222)),
    "thin frame": (Image.new("RGB", (479, 320), "white"), (14, 10, 451, 300)),
    "wide frame": (Image.new("RGB", (1300, 1000), "black"), (199, 200, 902, 600)),
    "caption": page((451, 390), "white", "black", (0, 90, 451, 300)),
    "chat": page((1080, 2340), "#101418", "white", (350, 901, 677, 450)),
    "long page": page((500, 4000), "white", "black", (20, 2611, 451, 300)),
    "story": (CAT.resize((720, 1280)).filter(ImageFilter.GaussianBlur(30)), (0, 400, 720, 479)),
}


def edited(layout, photo, path):
    canvas, (left, top, *size) = LAYOUTS[layout]
    canvas = canvas.copy()
    canvas.paste(photo.resize(size), (left, top))
    canvas.save(path, quality=85, compress_level=1)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_listed_photo_is_found_in_any_layout_and_no_other_is(model, tmp_path, suffix):
    (listed := tmp_path / "list").write_text(run("hash", ROOT / "models/cat.jpg").stdout)
    flags = "--block-list", listed, *NEVER
    paths = [edited(name, CAT, tmp_path / f"{name}.{suffix}") for name in LAYOUTS]
    for name, result in zip(LAYOUTS, answers("moderate", model, *paths, *flags), strict=True):
        assert (name, result["rule"], result["view"]["name"]) == (name, "block_list", "panel")
        assert result["view"]["box"] == pytest.approx(LAYOUTS[name][1], abs=5), name
    paths = [edited(name, FACE, tmp_path / f"{name}.{suffix}") for name in LAYOUTS]
    assert not any("match" in result for result in answers("moderate", model, *paths, *flags))


@pytest.mark.parametrize("layout", ["nine", "sixteen with gaps", "mosaic", "inset"])
def test_the_rules_judge_each_panel_and_censoring_blurs_it_alone(model, tmp_path, layout):
    red = ImageOps.colorize(CAT.convert("L"), "#c00000", "#ff6060")
    path = edited(layout, red, tmp_path / "edit.png")
    result = answer("moderate", model, path, "--review=0.8", "--censor", tmp_path / "out")
    assert (result["verdict"], result["view"]["name"]) == ("block", "panel")
    left, top, width, height = LAYOUTS[layout][1]
    changed = np.any(np.asarray(Image.open(result["censored"])) != Image.open(path), axis=2)
    assert changed[top : top + height, left : left + width].mean() > 0.9
    assert changed.sum() < 1.1 * width * height


def test_runs_are_spent_only_on_panels_that_show_more(model, tmp_path):
    (listed := tmp_path / "list").write_text("0" * 64)
    runs = {edited(name, CAT, tmp_path / f"{name}.jpg"): 1 for name in ("thin frame", "caption")}
    runs[edited("nine", CAT, tmp_path / "nine.jpg")] = 10
    for name, photo, quality in ("cat", CAT, 90), ("blocky", CAT, 10), ("face", FACE, 90):
        photo.save(tmp_path / f"{name}.jpg", quality=quality)
        runs[tmp_path / f"{name}.jpg"] = 1
    for flags in (), ("--block-list", listed):
        results = answers("moderate", model, *runs, *NEVER, *flags)
        assert [result["views"] for result in results] == list(runs.values())


@pytest.mark.parametrize("size", [(48, 48), (49, 2400), (2400, 49), (447, 447), (900, 2700)])
@pytest.mark.parametrize("cell", [3, 16, 50])
def test_a_picture_that_is_all_seams_takes_a_bounded_number_of_runs(model, tmp_path, size, cell):
    dice = np.random.default_rng(0)
    cells = dice.integers(0, 200, (size[1] // cell + 1, size[0] // cell + 1, 3), np.uint8)
    levels = cells.repeat(cell, 0).repeat(cell, 1)[: size[1], : size[0]]
    Image.fromarray(levels + dice.integers(0, 8, levels.shape, np.uint8)).save(tmp_path / "p.bmp")
    most_parts = 2 * max(size) // 112
    assert answer("moderate", model, tmp_path / "p.bmp", *NEVER)["views"] <= 1 + 64 + most_parts
