"""The Python module, from build/python."""

import ast
import io
import json
import logging
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import infer
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from toys import (
    AMBER,
    BLUE,
    GREEN,
    LABELS,
    RED,
    WEIGHTS,
    colour_model,
    picture,
    save_model,
    scores_of,
)

PACKAGE = Path(infer.__file__).parent
SIMULATOR = PACKAGE.parents[1] / "tests/simulated_gpu"
BATCH = np.arange(2 * 3 * 4 * 4, dtype=np.float32).reshape(2, 3, 4, 4)


@pytest.fixture(scope="module")
def loaded(model):
    return infer.Model.load(model, device="cpu", threads=2)


def python(*words, **variables):
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)} | variables
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def scores(predictions):
    return {each.label: each.score for each in predictions}


def raises(code, text):
    return pytest.raises(infer.Error, match=text, check=lambda error: error.code == code)


def test_a_model_describes_itself(loaded):
    assert loaded.inputs == [infer.TensorInfo("image", np.dtype("float32"), (None, 3, None, None))]
    assert loaded.outputs[0].shape == (None, 5)
    assert loaded.placement == infer.Placement("cpu", "")
    assert loaded.threads == 2


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x,
        lambda x: [x],
        lambda x: {"image": x},
        np.asfortranarray,
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    ],
)
def test_a_session_takes_arrays_as_they_come(loaded, wrap):
    (logits,) = infer.Session(loaded).run(wrap(BATCH))
    np.testing.assert_allclose(logits, BATCH.mean((2, 3)) @ WEIGHTS.T, rtol=1e-6)


def test_arrays_and_pixels_are_not_copied(loaded):
    batch = np.ones((1, 3, 512, 512), np.float32)
    batch.flags.writeable = False
    pixels = np.zeros((1000, 1000, 3), np.uint8)
    session, classifier = infer.Session(loaded), infer.Classifier(loaded)
    mine = np.zeros((1, 5), np.float32)
    tracemalloc.start()
    (logits,) = session.run(batch)
    session.run_into(batch, mine)
    classifier.classify(pixels[900:100:-1, 100:900], order="bgr")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000
    assert not logits.flags.owndata
    np.testing.assert_array_equal(mine, logits)


def test_an_inner_tensor_of_a_model_from_memory(model):
    pool = infer.ThreadPool(2)
    loaded = infer.Model.from_bytes(
        model.read_bytes(), device="cpu", pool=pool, extra_outputs=["mean"]
    )
    _, mean = infer.Session(loaded).run(BATCH)
    np.testing.assert_allclose(mean[:, :3], BATCH.mean((2, 3)))


def test_every_form_of_a_picture_gives_the_same_scores(loaded, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    file = tmp_path / ("café 猫.png" if os.name == "nt" else os.fsdecode(b"caf\xe9.png"))
    Image.fromarray(pixels).save(file)
    classifier = infer.Classifier(loaded)
    expected = classifier.classify(file)
    opaque = np.dstack([pixels, np.full((30, 40), 255, np.uint8)])
    forms = [str(file), file.read_bytes(), np.fromfile(file, np.uint8), pixels, opaque]
    for form in [*forms, np.asfortranarray(pixels), opaque[..., :3]]:
        assert classifier.classify(form) == expected
    assert classifier.classify(pixels[..., ::-1], order="bgr") == expected
    assert classifier.classify(pixels[..., 0]) == classifier.classify(pixels[..., [0, 0, 0]])
    assert pickle.loads(pickle.dumps(expected)) == expected


def test_a_bad_picture_costs_no_other_of_its_batch(loaded):
    classifier = infer.Classifier(loaded)
    red, cut, missing, blue = classifier.classify_batch(
        [picture(RED), picture(GREEN)[:50], "missing.png", picture(BLUE)]
    )
    assert scores(red) == pytest.approx(scores_of(RED), abs=1e-6)
    assert (cut.code, missing.code) == ("bad_image", "io_error")
    assert scores(blue) == pytest.approx(scores_of(BLUE), abs=1e-6)
    assert classifier.labels == LABELS


def test_preprocessing_comes_from_keywords(loaded):
    classifier = infer.Classifier(
        loaded, size=(2, 3), resize=3, channels="bgr", scale=1, mean=[1, 2, 3], std=2, top=1
    )
    prepared = classifier.prepare(picture((10, 20, 30)))
    assert prepared.shape == (1, 3, 2, 3)
    assert prepared[0, :, 0, 0].tolist() == [14.5, 9, 3.5]
    assert len(classifier.classify(picture(RED))) == 1


def test_a_moderator_says_what_the_command_says(model, loaded, tmp_path):
    files = [picture(AMBER), picture(GREEN, RED, kind="GIF"), picture(RED)[:50]]
    moderator = infer.Moderator(loaded, review=0.1, on_error="block", top=2)
    flags = ["--review=0.1", "--on-error=block", "--top=2", "--device=cpu", "--json"]
    for contents in files:
        (file := tmp_path / "picture").write_bytes(contents)
        line = subprocess.run(
            [PACKAGE / "bin/infer", "moderate", model, file, *flags], capture_output=True
        ).stdout
        assert moderator.moderate(file) == json.loads(line)
        assert moderator.moderate(contents)["verdict"] == json.loads(line)["verdict"]


def test_a_label_with_a_comma_is_one_label(tmp_path):
    path = colour_model(tmp_path, ["a", "b", "c", "a, b", "d"])
    moderator = infer.Moderator(infer.Model.load(path, device="cpu"), unsafe=["a, b"], policy="")
    result = moderator.moderate(picture(GREEN, RED))
    assert (result["verdict"], result["frames"]["worst"]) == ("block", 1)


def test_pictures_are_rounded_by_default_and_tensors_on_request(tmp_path):
    weights = np.random.default_rng(0).normal(size=(64, 3, 16, 16)).astype(np.float32)
    path = save_model(
        tmp_path / "layer.onnx",
        [helper.make_node("Conv", ["x", "weights"], ["y"])],
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 16, 16])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 64, 1, 1])],
        [numpy_helper.from_array(weights, "weights")],
    )

    def results(**options):
        model = infer.Model.load(path, device="cpu", **options)
        predictor = infer.Predictor(model, task="embedding")
        (of_tensor,) = infer.Session(model).run(predictor.prepare(picture(AMBER)))
        return predictor.predict(picture(AMBER)).embedding.tolist(), of_tensor.ravel().tolist()

    strict, fast = results(precision="fp32"), results(precision="fast")
    assert results() == (fast[0], strict[1])
    assert (strict != fast) == np._core._multiarray_umath.__cpu_features__["AVX2"]


def test_failures_are_exceptions_that_name_their_cause(model, loaded):
    session = infer.Session(loaded)
    with raises("io_error", "^gone.onnx: cannot open") as caught:
        infer.Model.load("gone.onnx")
    assert pickle.loads(pickle.dumps(caught.value)).code == "io_error"
    with raises("bad_input", "must be float32.*not float64"):
        session.run(BATCH.astype(np.float64))
    with raises("bad_input", "float16"):
        session.run(BATCH.astype(np.float16))
    with raises("bad_input", "no array is given for 'image'"):
        session.run({"x": BATCH})
    with raises("bad_argument", "C-contiguous"):
        session.run_into(BATCH, np.zeros((5, 2), np.float32).T)
    with raises("bad_image", "uint8"):
        infer.Classifier(loaded).classify(np.zeros((8, 8, 3)))
    with raises("bad_argument", "fp32, tf32, fp16, fast, not 'half'"):
        infer.Model.load(model, precision="half")
    with raises("bad_argument", "review must be from 0 to 1"):
        infer.Moderator(loaded, review=float("nan"))
    with pytest.raises(TypeError, match="treads"):
        infer.Model.load(model, treads=1)
    with pytest.raises(TypeError, match="extra_outputs cannot be 'mean'"):
        infer.Model.load(model, extra_outputs="mean")
    with pytest.raises(TypeError, match="cannot be a int"):
        infer.Classifier(loaded).classify(3)


def test_pillows_images_and_file_objects_are_read_as_their_files_are(loaded):
    classifier = infer.Classifier(loaded, size=(4, 8), fit="stretch")
    levels = np.random.default_rng(0).integers(0, 256, (8, 4, 4), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    images = [
        Image.fromarray(levels).convert(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")
    ]
    for image in [*images, Image.fromarray(np.uint16(levels[..., 0]) * 257)]:
        image.save(file := io.BytesIO(), "PNG", exif=exif)
        expected = classifier.prepare(file.getvalue())
        file.seek(0)
        np.testing.assert_array_equal(classifier.prepare(file), expected)
        np.testing.assert_array_equal(classifier.prepare(Image.open(file), order="bgr"), expected)

    cut = Image.open(io.BytesIO(file.getvalue()[:-40]))
    good, bad = classifier.classify_batch([Image.new("RGB", (4, 4), RED), cut])
    assert (good, bad.code) == (classifier.classify(picture(RED)), "bad_image")
    assert infer.Moderator(loaded).moderate(io.BytesIO(picture(RED)))["verdict"] == "block"
    with raises("limit_exceeded", "limit"):
        infer.Classifier(loaded, max_file_size=10).classify(io.BytesIO(picture(RED)))
    with pytest.raises(TypeError, match="binary mode"):
        classifier.classify(io.StringIO("text"))


@pytest.mark.posix
def test_the_gil_is_released(model, tmp_path):
    """The classifier waits on a pipe that only another Python thread can fill."""
    os.mkfifo(pipe := tmp_path / "pipe")
    code = """
import infer, pathlib, sys, threading, time
def feed():
    time.sleep(0.2)
    pathlib.Path(sys.argv[2]).write_bytes(bytes.fromhex(sys.argv[3]))
classifier = infer.Classifier(infer.Model.load(sys.argv[1], device="cpu"))
threading.Thread(target=feed).start()
print(classifier.classify(sys.argv[2])[0].label)"""
    assert python("-c", code, model, pipe, picture(GREEN).hex()) == "neutral\n"


def test_a_daemon_thread_may_be_at_work_when_python_exits(model):
    code = """
import infer, sys, threading, time
def work():
    while True:
        model = infer.Model.load(sys.argv[1], device="cpu")
        infer.Classifier(model).classify(bytes.fromhex(sys.argv[2]))
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
print("done")"""
    assert python("-c", code, model, picture(GREEN).hex()) == "done\n"


@pytest.mark.posix
def test_no_signal_is_swallowed(model):
    """Each call logs a notice, or takes a path: both run Python code after the work."""
    code = """
import infer, itertools, logging, pathlib, signal, sys
logging.getLogger("infer").addHandler(logging.NullHandler())
model = infer.Model.from_bytes(pathlib.Path(sys.argv[1]).read_bytes(), device="cpu")
moderator = infer.Moderator(infer.Model.load(sys.argv[1], device="cpu"), decoders="in_process")
signal.signal(signal.SIGALRM, signal.default_int_handler)
for call in lambda: infer.Classifier(model), lambda: moderator.moderate(pathlib.Path("absent")):
    for turn in range(300):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-4 + turn * 3e-6)
            while signal.getitimer(signal.ITIMER_REAL)[0] > 0:
                call()
            call()
            print("swallowed")
        except KeyboardInterrupt:
            pass"""
    assert python("-c", code, model) == ""


def test_threads_may_share_a_classifier(loaded):
    classifier = infer.Classifier(loaded)
    pictures = [picture(colour) for colour in (RED, GREEN, BLUE)] * 100
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(classifier.classify, pictures)) == list(
            map(classifier.classify, pictures)
        )


def test_notices_go_to_logging(model, caplog):
    with caplog.at_level(logging.WARNING, "infer"):
        infer.Classifier(infer.Model.from_bytes(model.read_bytes(), device="cpu"))
    assert "no labels found" in caplog.text


@pytest.mark.skipif(not SIMULATOR.exists(), reason="the build has no CUDA module")
def test_it_runs_on_a_gpu_and_falls_back(model, tmp_path):
    code = """
import infer, sys
model = infer.Model.load(sys.argv[1], cache_dir=sys.argv[2], gpu_memory_limit=int(sys.argv[3]))
classifier = infer.Classifier(model)
print(classifier.classify(bytes.fromhex(sys.argv[4]))[0].label, classifier.placement)"""
    gpu = {"LD_LIBRARY_PATH": str(SIMULATOR), "LD_PRELOAD": "libcuda.so.1"}
    ample, tight = (
        python("-c", code, model, tmp_path, limit, picture(GREEN).hex(), **gpu)
        for limit in (1 << 30, 1)
    )
    assert ample == "neutral Placement(device='cuda:0', reason='')\n"
    assert tight.startswith("neutral Placement(device='cpu', reason=")
    assert "limit" in tight


@pytest.mark.parametrize("imports", ["infer, onnx, onnxruntime", "onnxruntime, onnx, infer"])
def test_it_lives_beside_other_users_of_protobuf(model, imports):
    code = f"""
import {imports}, numpy, sys
contents = onnx.load(sys.argv[1]).SerializeToString()
image = {{"image": numpy.ones((1, 3, 4, 4), "float32")}}
print(infer.Session(infer.Model.from_bytes(contents, device="cpu")).run(image)[0].tolist())
print(onnxruntime.InferenceSession(contents).run(None, image)[0].tolist())"""
    assert python("-c", code, model).splitlines() == ["[[0.0, 2.0, 8.0, 8.0, 8.0]]"] * 2


def test_the_stub_has_every_member_and_only_keywords_that_exist(model, loaded):
    def members(name):
        (found,) = (each for each in stub if isinstance(each, ast.ClassDef) and each.name == name)
        declared = (each for each in found.body if not isinstance(each, ast.Expr))
        own = {getattr(each, "name", None) or each.target.id for each in declared}
        return own.union(*(members(base.id) for base in found.bases if base.id.startswith("_")))

    stub = ast.parse((PACKAGE / "_native.pyi").read_text()).body
    for title in ("ThreadPool", "Model", "Session", "Predictor", "Classifier", "Moderator"):
        public = {name for name in vars(getattr(infer, title)) if not name.startswith("_")}
        assert members(title) - {"__init__"} == public
    infer.Model.load(model, **dict.fromkeys(members("ModelOptions")))
    infer.Classifier(loaded, **dict.fromkeys(members("ClassifierOptions")))
    infer.Moderator(loaded, **dict.fromkeys(members("ModeratorOptions")))


def test_the_package_holds_the_command():
    assert python("-m", "infer", "--version") == f"infer {infer.__version__}\n"
