"""Metrics, logs and the OpenAPI document."""

import json
import re
import subprocess

import jsonschema
import openapi_spec_validator
from serving import ROOT, multipart
from toys import AMBER, GREEN, RED, picture

FILES = [(b"private.png", body) for body in (picture(RED), picture(GREEN, AMBER), b"junk")]


def test_metrics_count_what_happened_and_pass_promtool(start, model):
    server = start(model)
    server.moderate(*multipart(*FILES))
    server.moderate(b"junk")
    server.call('/v2/models/"odd\\/infer', "{}")
    expected = {
        'infer_requests_total{route="/v1/moderate",status="200"}': 1,
        'infer_requests_total{route="/v1/moderate",status="422"}': 1,
        'infer_requests_total{route="/v2/models/{model}/infer",status="404"}': 1,
        'infer_request_seconds_count{route="/v1/moderate"}': 2,
        'infer_stage_seconds_count{stage="queue"}': 2,
        'infer_stage_seconds_count{stage="decode"}': 3,
        'infer_stage_seconds_bucket{stage="infer",le="+Inf"}': 3,
        'infer_batch_size_bucket{model="colours",le="1"}': 3,
        'infer_pictures_total{model="colours",outcome="bad_image"}': 2,
        'infer_verdicts_total{model="colours",verdict="allow"}': 0,
        'infer_verdicts_total{model="colours",verdict="review"}': 3,
        'infer_verdicts_total{model="colours",verdict="block"}': 1,
        'infer_fallbacks_total{model="colours"}': 0,
        "infer_queue_depth": 0,
    }
    text = server.call("/metrics").body
    lines = text.decode().splitlines()
    assert [series for series, n in expected.items() if f"{series} {n}" not in lines] == []
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)


def test_logs_are_json_and_hold_nothing_of_a_picture(start, model):
    server = start(model, "--verbose")
    body, headers = multipart(*FILES)
    reply = server.call("/v1/moderate?model=colours", body, headers | {"X-Request-Id": 'a"b'})
    assert reply.headers["X-Request-Id"] == 'a"b'
    made_up = server.call("/private", b"private").headers["X-Request-Id"]
    server.close()
    text = server.log_file.read_text()
    assert all({"time", "level", "event"} <= json.loads(line).keys() for line in text.splitlines())
    assert not re.search("private|PNG|junk|model=", text)
    assert [
        (each["route"], each["status"], each.get("id")) for each in server.events("request")
    ] == [
        ("/v1/moderate", 200, 'a"b'),
        ("other", 404, made_up),
    ]


def test_the_openapi_document_is_valid_and_true(server):
    document = server.call("/openapi.json").json
    openapi_spec_validator.validate(document)
    routes = re.findall(
        r'Endpoint::\w+, "(.+?)"', (ROOT / "tools/server/protocols/routes.cpp").read_text()
    )
    assert sorted(document["paths"]) == sorted(routes)

    tensor = {"name": "image", "datatype": "FP32", "shape": [1, 3, 1, 1], "data": [1, 0, 0]}
    pictures = [multipart(*FILES), (b"junk",), (b"{",)]
    for path, item in document["paths"].items():
        requests = pictures if "/v1" in path else [(json.dumps({"inputs": [tensor]}),)]
        for request in requests if "post" in item else [()]:
            reply = server.call(path.format(model="colours"), *request)
            responses = item["post" if request else "get"]["responses"]
            response = responses.get(str(reply.status)) or responses["default"]
            content = document["components"]["responses"].get(
                response.get("$ref", "").rpartition("/")[2], response
            )["content"]
            schema = content[reply.headers.get_content_type()]["schema"]
            value = reply.body.decode() if schema == {"type": "string"} else reply.json
            jsonschema.validate(value, schema | {"components": document["components"]})
