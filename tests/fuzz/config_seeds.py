"""Usage: config_seeds.py FOLDER. Writes labels and configuration files for config_fuzzer."""

import json
import sys
from pathlib import Path

TEXTS = [
    "cat\ndog\n",
    "\ufeffcafé\r\ndog\r\n\r\n",
    "n01440764 tench, Tinca tinca\nn01443537\tgoldfish\n",
    "1:dog\n0:cat\n",
    '0,cat\n1,"dog, large"\n',
    "{0: 'cat', 1: \"rubik's cube\"}",
    "['cat', 'it\\'s', 'caf\\xe9']",
    "[16, 16] // imgsz",
    "Normalized_1_1",
    "1.5GiB",
    f"sha256,pdq,quality\n{'a' * 64} {'5F' * 32} 40  # cat.jpg\n",
    f'sep=;\nTitle\nfile;hash\n"a #2\n.jpg";{"b" * 64}\n#47;{"c" * 64}\nTotal;2\n',
    f'{{"file":"a","sha256":"{"d" * 64}"}}\nSHA256 (a) = {"e" * 64}\n{"f" * 128} {"0" * 64} 9\n',
    "id,name\n0,cat\n1,dog\n",
    "names:\n  0: cat\n  1: dog\n",
    "240x320",
    "0.5, 0.4, -3e2",
]
CONFIGS = [
    ["cat", "dog", 3],
    {"version": 1, "on_error": "block", "frames": 3},
    {"version": 1, "rules": [{"name": "a", "labels": ["cat", "dog"], "review": 0.2, "block": 1}]},
    {
        "version": 2,
        "turns": True,
        "rules": [
            {"name": "a", "labels": ["#0-1", "c*", 1], "model": "a", "block": 1, "min_size": 1},
            {"labels": ["cat"], "model": "b", "confirms": "a", "review": 0.2, "combine": "max"},
        ],
    },
    {"0": ["n01440764", "tench"], "1": "dog"},
    {"cat": 0, "dog": 1},
    {"id2label": {"0": "cat"}},
    {"pretrained_cfg": {"label_names": ["cat"]}},
    {
        "input_size": [3, 16, 12],
        "interpolation": "bicubic",
        "crop_pct": 0.875,
        "crop_mode": "border",
        "mean": [0.485, 0.456, 0.406],
        "std": [0.229, 0.224, 0.225],
    },
    {
        "size": {"shortest_edge": 20},
        "crop_size": {"height": 16, "width": 16},
        "do_resize": True,
        "do_center_crop": True,
        "resample": 3,
        "do_rescale": True,
        "rescale_factor": 0.0039,
        "do_normalize": True,
        "image_mean": [0.5],
        "image_std": 0.5,
    },
    {
        "size": 16,
        "crop_pct": 0.9,
        "image_processor_type": "DeiTImageProcessor",
        "image_mean": 0.5,
        "rescale_offset": True,
        "include_top": True,
        "do_flip_channel_order": True,
    },
    {"size": [8, 9], "resize": [12, 12], "fit": "pad", "filter": "opencv", "fill": [1, 2, 3]},
    {"size": 8, "crop_fraction": 0.5, "fit": "contain", "filter": "linear_aligned", "scale": 1e3},
    {"size": 8, "fit": "cover", "crop_rounding": "down", "channels": "bgr", "deviation": 2},
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate([*TEXTS, *map(json.dumps, CONFIGS)]):
        (folder / f"{number}.txt").write_bytes(text.encode())
