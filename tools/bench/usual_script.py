"""Usage: usual_script.py MODEL PICTURE_OR_FOLDER [--draft]

What one would write in place of `infer MODEL PICTURE_OR_FOLDER --json`, for a catalogue model.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

model, source = Path(sys.argv[1]), Path(sys.argv[2])
files = sorted(source.iterdir()) if source.is_dir() else [source]
cores = len(os.sched_getaffinity(0))

options = onnxruntime.SessionOptions()
# Pillow and ONNX Runtime release the interpreter's lock, so each core can take its own picture.
options.intra_op_num_threads = 1 if len(files) >= cores else cores
session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
recipe = json.loads(session.get_modelmeta().custom_metadata_map["infer"])["preprocessing"]
labels = json.loads(model.with_name("config.json").read_text())["id2label"]
side = recipe["size"][0]
short = int(side / recipe["crop_fraction"])


def classify(file: Path) -> str:
    with Image.open(file) as picture:
        width, height = (short * length // min(picture.size) for length in picture.size)
        if "--draft" in sys.argv:
            picture.draft("RGB", (2 * width, 2 * height))
        rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
        resized = rgb.resize((width, height), Image.Resampling[recipe["filter"].upper()])
    left, top = round((width - side) / 2), round((height - side) / 2)
    pixels = np.asarray(resized.crop((left, top, left + side, top + side)))
    data = (pixels * recipe["scale"] - recipe["mean"]) / recipe["deviation"]
    logits = session.run(None, {"image": data.transpose(2, 0, 1)[None].astype(np.float32)})[0][0]
    scores = np.exp(logits - logits.max())
    best = [
        {"index": int(i), "label": labels[str(i)], "score": float(scores[i] / scores.sum())}
        for i in np.argsort(-scores)[:5]
    ]
    return json.dumps({"file": str(file), "predictions": best})


with ThreadPoolExecutor(cores) as pool:
    for line in pool.map(classify, files):
        print(line)
