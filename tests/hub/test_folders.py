"""Folders of safetensors. test_pytorch.py has every architecture, for those who have PyTorch."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from heads import answer, noise, refusal
from hub import lay_out, stem_only
from serving import ROOT, run

CAT = ROOT / "models/cat.jpg"
# PyTorch 2.13's three best scores for the cat, through timm's or transformers' own preprocessing.
PYTORCH = {
    "mobilenetv2": {285: 0.44069, 282: 0.27361, 281: 0.21958},
    "inceptionv3": {285: 0.88627, 281: 0.05316, 282: 0.04055},
    "hf:timm/resnet18.a1_in1k": {285: 0.96837, 281: 0.0148, 287: 0.00582},
    "hf:timm/efficientnet_b0.ra_in1k": {285: 0.58386, 282: 0.21636, 281: 0.13788},
    "hf:timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k": {285: 0.82245, 281: 0.09341, 282: 0.07696},
    "hf:microsoft/resnet-50": {285: 0.84011, 281: 0.10646, 282: 0.03927},
    "hf:google/vit-base-patch16-224": {285: 0.97378, 281: 0.01263, 282: 0.01013},
}


@pytest.mark.parametrize("name", PYTORCH)
def test_published_weights_give_pytorchs_scores(name):
    predictions = answer(name, CAT, "--top", "3")["predictions"]
    assert {p["index"]: p["score"] for p in predictions} == pytest.approx(PYTORCH[name], abs=1e-3)
    assert predictions[0]["label"] == "Egyptian cat"


def test_half_precision_the_file_itself_and_every_command_will_do(tmp_path):
    full = lay_out(tmp_path / "full", stem_only())
    half = lay_out(tmp_path / "half", stem_only(dtype=np.float16))
    assert answer(half / "model.safetensors", CAT) == answer(full, CAT)
    assert "red" in run("inspect", full).stdout
    for side in range(20, 28):
        noise(tmp_path / f"noise/{side}.png", side, side)
    quantized = run("quantize", full, tmp_path / "noise", "-o", tmp_path / "int8.onnx")
    assert quantized.returncode == 0, quantized.stderr
    assert answer(tmp_path / "int8.onnx", CAT)["predictions"][0]["label"] == "red"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (stem_only(extra=np.ones(1, np.float32)), "'extra' has no place"),
        (stem_only(config={"global_pool": "max"}), "global_pool"),
        (stem_only(config={"model_args": {"act_layer": "silu"}}), "act_layer"),
        (stem_only(dtype=np.float64), "of type F64"),
        ({"config.json": b'{"model_type": "swin"}'}, "optimum-cli export onnx --model"),
        (stem_only() | {"model.safetensors": stem_only()["model.safetensors"][:-1]}, "truncated"),
        (stem_only() | {"model.safetensors": b"version https://git-lfs.github.com/spec/"}, "LFS"),
        ({}, "holds no ONNX file"),
    ],
)
def test_what_would_be_built_wrongly_is_refused(tmp_path, files, cause):
    assert cause in refusal(lay_out(tmp_path, files), CAT)


def without_block(header):
    return {name: entry for name, entry in header.items() if not name.startswith("blocks.5.2.")}


def overlapping(header):
    return header | {"bn1.bias": header["bn1.weight"]}


@pytest.mark.parametrize(
    ("edit", "architecture", "cause"),
    [
        (without_block, "mobilenetv2_100", "lack 'blocks.5.2"),
        (dict, "efficientnet_b0", "lack 'blocks.0.0.se"),
        (overlapping, "mobilenetv2_100", "overlap"),
    ],
)
def test_weights_that_would_run_with_other_scores_are_refused(tmp_path, edit, architecture, cause):
    stored = Path(run("pull", "mobilenetv2").stdout.strip())
    contents = (stored / "model.safetensors").read_bytes()
    end = 8 + struct.unpack_from("<Q", contents)[0]
    header = json.dumps(edit(json.loads(contents[8:end]))).encode()
    config = json.loads((stored / "config.json").read_text()) | {"architecture": architecture}
    files = {"model.safetensors": struct.pack("<Q", len(header)) + header + contents[end:]}
    files["config.json"] = json.dumps(config).encode()
    assert cause in refusal(lay_out(tmp_path, files), CAT)


def test_timms_older_layout_gaps_and_descriptions_are_read(tmp_path):
    files = stem_only()
    usual = answer(lay_out(tmp_path / "usual", files), CAT)
    flat = {"architecture": "resnet18", "labels": ["red", "green", "blue"]}
    flat |= json.loads(files["config.json"])["pretrained_cfg"]
    files["config.json"] = json.dumps(flat).encode()
    assert answer(lay_out(tmp_path / "flat", files), CAT) == usual
    described = {"num_classes": 3, "label_descriptions": {"n1": "red"}}
    gaps = lay_out(tmp_path / "gaps", stem_only({"0": "n1", "2": "n3"}, config=described))
    assert [p["label"] for p in answer(gaps, CAT)["predictions"]] == ["red, n1", "1", "n3"]


def test_fuzzed_folders_give_an_answer_or_an_error(tmp_path):
    dice = np.random.default_rng(0)
    pieces = [b"-1", b"0", b"9" * 19, b"[]", b"{}", b"null", b'"', b"1e99", b"[0,0]", b"\xff"]
    statuses = set()
    for _ in range(200):
        files = stem_only()
        name = dice.choice(list(files))
        at, piece = dice.integers(len(files[name])), pieces[dice.integers(len(pieces))]
        files[name] = files[name][:at] + piece + files[name][at + len(piece) :]
        done = run(lay_out(tmp_path, files), CAT, errors="replace")
        assert "internal" not in done.stderr
        statuses.add(done.returncode)
    assert {0, 2} <= statuses <= {0, 1, 2}
