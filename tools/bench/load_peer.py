"""What one would write in place of `infer serve`, for a catalogue model.

uvicorn runs it. MODEL names the file, THREADS is how many pictures a worker takes at once, and
DRAFT lets Pillow shrink a JPEG while it decodes, as infer does.
"""

import asyncio
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from PIL import Image

model = Path(os.environ["MODEL"])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
recipe = json.loads(session.get_modelmeta().custom_metadata_map["infer"])["preprocessing"]
labels = json.loads(model.with_name("config.json").read_text())["id2label"]
gain = (recipe["scale"] / np.array(recipe["deviation"])).astype(np.float32)
offset = (np.array(recipe["mean"]) / recipe["deviation"]).astype(np.float32)
pool = ThreadPoolExecutor(int(os.environ["THREADS"]))
app = FastAPI()


def predict(body: bytes) -> list[dict[str, object]]:
    picture = Image.open(io.BytesIO(body))
    side = recipe["size"][0]
    shrink = int(side / recipe["crop_fraction"]) / min(picture.size)
    width, height = int(picture.width * shrink), int(picture.height * shrink)
    if os.environ["DRAFT"]:
        picture.draft("RGB", (2 * width, 2 * height))
    left, top = round((width - side) / 2), round((height - side) / 2)
    crop = (
        (picture if picture.mode == "RGB" else picture.convert("RGB"))
        .resize((width, height), Image.Resampling[recipe["filter"].upper()])
        .crop((left, top, left + side, top + side))
    )
    batch = (np.asarray(crop) * gain - offset).transpose(2, 0, 1)[None]
    logits = session.run(None, {"image": batch})[0][0]
    scores = np.exp(logits - logits.max())
    scores /= scores.sum()
    best = np.argsort(-scores)[:5].tolist()
    return [{"index": i, "label": labels[str(i)], "score": float(scores[i])} for i in best]


async def classify(request: Request) -> JSONResponse:
    body = await request.body()
    predictions = await asyncio.get_running_loop().run_in_executor(pool, predict, body)
    return JSONResponse({"results": [{"predictions": predictions}]})


app.add_api_route("/v1/classify", classify, methods=["POST"])
