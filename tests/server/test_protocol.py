"""The Open Inference Protocol, with the stock client."""

import gzip
import json

import numpy as np
import pytest
import tritonclient.http as triton
from onnx import helper
from serving import Reply, head, run
from toys import GREEN, WEIGHTS, picture, save_model
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

IMAGES = np.random.default_rng(1).random((2, 3, 8, 8), np.float32)
LOGITS = IMAGES.mean((2, 3)) @ WEIGHTS.T
TENSOR = {"name": "image", "datatype": "FP32", "shape": [1, 3, 1, 1], "data": [1, 0, 0]}


def client_of(server):
    return triton.InferenceServerClient(f"127.0.0.1:{server.port}")


def tensor(name, array, binary=True):
    given = triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
    given.set_data_from_numpy(array, binary)
    return given


@pytest.fixture
def client(server):
    with client_of(server) as opened:
        yield opened


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("colours", "1")
    assert not client.is_model_ready("colours", "2")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data", "classification"]
    assert client.get_model_metadata("colours")["inputs"] == [
        {"name": "image", "datatype": "FP32", "shape": [-1, 3, -1, -1]}
    ]
    config = client.get_model_config("colours")
    assert config["max_batch_size"] > 0
    assert (config["input"][0]["format"], config["output"][0]["dims"]) == ("FORMAT_NCHW", [5])
    with pytest.raises(InferenceServerException, match="no such model"):
        client.get_model_metadata("other")


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary_in", [True, False])
@pytest.mark.parametrize("binary_out", [True, False, None])
def test_tensors(client, binary_in, binary_out, compression):
    wanted = None if binary_out is None else [triton.InferRequestedOutput("logits", binary_out)]
    result = client.infer(
        "colours",
        [tensor("image", IMAGES, binary_in)],
        outputs=wanted,
        request_id="r1",
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    np.testing.assert_allclose(result.as_numpy("logits"), LOGITS, rtol=1e-5)
    assert result.get_response()["id"] == "r1"
    assert ("data" in result.get_output("logits")) == (binary_out is False)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("count", [2, 9])
def test_classification(client, binary, count):
    wanted = [triton.InferRequestedOutput("logits", binary, class_count=count)]
    rows = client.infer("colours", [tensor("image", IMAGES)], outputs=wanted).as_numpy("logits")
    for row, logits in zip(rows, LOGITS, strict=True):
        fields = [(text.decode() if binary else text).split(":") for text in row]
        assert [int(each[1]) for each in fields] == list(np.argsort(-logits)[:count])
        assert float(fields[0][0]) == pytest.approx(logits.max(), rel=1e-5)
    assert count == 2 or fields[-1][2] == "drawing"


def test_every_type_in_a_second_model_that_takes_no_pictures(start, model, tmp_path):
    arrays = {
        "float64": np.array([0.1, -1e300]),
        "int8": np.array([-128, 127], np.int8),
        "uint8": np.array([0, 255], np.uint8),
        "int32": np.array([-(2**31), 7], np.int32),
        "int64": np.array([2**63 - 1, -1]),
        "bool": np.array([True, False]),
    }

    def declared(prefix):
        return [
            helper.make_tensor_value_info(
                prefix + name, helper.np_dtype_to_tensor_dtype(a.dtype), [2]
            )
            for name, a in arrays.items()
        ]

    nodes = [helper.make_node("Identity", [name], ["same_" + name]) for name in arrays]
    file = save_model(tmp_path / "echo.onnx", nodes, declared(""), declared("same_"))
    server = start(model, f"mirror={file}")
    with client_of(server) as client:
        for flip in (0, 1):
            binary = {name: i % 2 == flip for i, name in enumerate(arrays)}
            inputs = [tensor(name, arrays[name], binary[name]) for name in reversed(arrays)]
            wanted = [triton.InferRequestedOutput("same_" + name, binary[name]) for name in arrays]
            result = client.infer("mirror", inputs, outputs=wanted)
            for name, array in arrays.items():
                np.testing.assert_array_equal(result.as_numpy("same_" + name), array, strict=True)
    too_large = {"name": "uint8", "datatype": "UINT8", "shape": [2], "data": [0, 256]}
    reply = server.call("/v2/models/mirror/infer", json.dumps({"inputs": [too_large]}))
    assert "not UINT8" in reply.json["error"]
    assert b"only tensors" in server.call("/v1/classify?model=mirror", picture("red")).body


def test_nested_data(server):
    request = {"inputs": [TENSOR | {"data": [[[[1]], [[0]], [[0]]]]}]}
    reply = server.call("/v2/models/colours/versions/1/infer", json.dumps(request))
    assert reply.json["outputs"][0]["data"] == list(WEIGHTS[:, 0])


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ([], "not an inference request"),
        ({"inputs": []}, "missing"),
        ({"inputs": [TENSOR, TENSOR]}, "repeated"),
        ({"inputs": [TENSOR | {"name": "x"}]}, "no input 'x'"),
        ({"inputs": [TENSOR | {"datatype": "FP16"}]}, "must be FP32"),
        ({"inputs": [TENSOR | {"shape": [-1, 3]}]}, "list of sizes"),
        ({"inputs": [TENSOR | {"shape": [2**30] * 4}]}, "but has 3"),
        ({"inputs": [TENSOR | {"shape": [3]}]}, "image"),
        ({"inputs": [TENSOR | {"data": [1, "0", 0]}]}, "not FP32"),
        ({"inputs": [TENSOR | {"parameters": {"binary_data_size": 12}}]}, "has 0"),
        ({"inputs": [TENSOR], "outputs": [{"name": "x"}]}, "no output 'x'"),
        ({"inputs": [TENSOR], "outputs": [{"name": "logits"}] * 2}, "repeated"),
    ],
)
def test_malformed_requests(server, request_, cause):
    reply = server.call("/v2/models/colours/infer", json.dumps(request_))
    assert reply.status == 400
    assert cause in reply.json["error"]


@pytest.mark.parametrize("length", ["-1", "9999", "x"])
def test_a_false_length_of_the_json(server, length):
    headers = {"Inference-Header-Content-Length": length}
    assert server.call("/v2/models/colours/infer", "{}", headers).status == 400


def test_two_models_of_one_name(model):
    assert "NAME=FILE" in run("serve", model, model, "--port", "0").stderr


def test_a_model_that_is_ready_says_its_name(server):
    assert server.call("/v2/models/colours/ready").json == {"name": "colours", "ready": True}


def raw(server, name, body):
    reply = server.call(f"/v2/models/{name}/infer", body, {"Inference-Header-Content-Length": "0"})
    length = int(reply.headers.get("Inference-Header-Content-Length", len(reply.body)))
    return json.loads(reply.body[:length]), reply.body[length:]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_halves_and_raw_requests(start, model, tmp_path, dtype):
    number = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, number, ["n", 2, "w"]) for name in "xy")
    negating = save_model(tmp_path / "neg.onnx", [helper.make_node("Neg", "x", "y")], [x], [y])
    server = start(negating, model)
    values = dtype([[[0, 6e-8, -0.333], [65504, np.inf, 1]]])
    with client_of(server) as client:
        negated = client.infer("neg", [tensor("x", values)]).as_numpy("y")
        np.testing.assert_array_equal(negated, -values, strict=True)
        assert client.infer("neg", [tensor("x", np.float32(values))]).as_numpy("y").itemsize == 4
        with pytest.raises(InferenceServerException, match="must be FP32"):
            client.infer("colours", [tensor("image", np.float16(IMAGES))])
    header, data = raw(server, "neg", values.tobytes())
    assert (header["outputs"][0]["shape"], data) == ([1, 2, 3], (-values).tobytes())
    assert "bytes" in raw(server, "neg", values.tobytes()[1:])[0]["error"]
    assert "too many free sizes" in raw(server, "colours", values.tobytes())[0]["error"]


def test_older_and_rarer_http(server):
    body = picture(GREEN)
    assert server.call(f"{server.url}/v1/classify?top=1", body).result["predictions"]
    assert server.call(server.url.upper()).body.startswith(b"<!doctype")
    assert server.moderate(gzip.compress(body), {"Content-Encoding": "X-Gzip"}).status == 200
    with server.connect(head(len(body), "Expect: 100-continue").replace(b"1.1", b"1.0")) as old:
        assert server.call("/v2/health/live").status == 200
        old.sendall(body)
        assert old.recv(12, 2) == b"HTTP/1.0 200"
        assert Reply.read(old).result["verdict"] == "allow"
