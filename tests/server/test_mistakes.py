"""A mistake in a request gets an error that names it, and never a verdict."""

import base64
import json
import random

import pytest
from serving import multipart
from toys import BLUE, GREEN, RED, WEIGHTS, colour_model, picture, scores_in

TEXT = base64.b64encode(picture(GREEN)).decode()


def form(*parts):
    body = b"".join(b"--e\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % p for p in parts)
    return body + b"--e--\r\n", {"Content-Type": "multipart/form-data; boundary=e"}


@pytest.mark.parametrize(
    ("query", "request_", "cause"),
    [
        ("?modle=dogs", [picture(GREEN)], "unknown parameter 'modle'"),
        ("?block=0.01", [picture(GREEN)], "unknown parameter 'block'"),
        ("?model=colours&model=dogs", [picture(GREEN)], "'model' is given twice"),
        ("", [json.dumps({"image": TEXT, "model": "dogs"})], "?model="),
        ("", [json.dumps({"images": [TEXT], "block": 0.1})], "cannot set 'block'"),
        ("", [json.dumps({"images": [{"image": TEXT, "imgae": TEXT}]})], "unknown key, 'imgae'"),
        ("", [f'{{"image": "", "im\\u0061ge": "{TEXT}"}}'], "key 'image' twice"),
        ("", form((b'name="a"', picture(GREEN)), (b'name="model"', b"dogs")), "?model="),
    ],
    ids=range(8),
)
def test_what_would_be_ignored_is_refused(server, query, request_, cause):
    reply = server.call("/v1/moderate" + query, *request_)
    assert reply.status == 400
    assert cause in reply.json["error"]["message"]


def test_tensor_requests_are_as_strict(server):
    assert (
        "twice"
        in server.call("/v2/models/colours/infer", '{"inputs":[],"inputs":[]}').json["error"]
    )
    assert "'top'" in server.call("/v2/models/colours/infer?top=1", "{}").json["error"]


def test_every_file_of_a_form_has_a_row_and_an_unused_input_none(server):
    parts = [(b"name=a; filename*=UTF-8''caf%C3%A9.svg", b"<svg/>"), (b'name=b; filename=""', b"")]
    result = server.moderate(*form(*parts)).result
    assert (result["file"], result["verdict"]) == ("café.svg", "review")


def test_two_names_never_become_one(server):
    files = [(name, picture(GREEN)) for name in (b"\xe8", b"\xe9", rb"\xe9")]
    results = server.moderate(*multipart(*files)).json["results"]
    assert [each["file"] for each in results] == [r"\xe8", r"\xe9", r"\x5cxe9"]


def test_any_bytes_of_a_name_are_escaped_as_python_would(server):
    chance = random.Random(0)
    edges = b"a\x01\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5"
    names = [bytes(chance.choices(edges, k=1000)) for _ in range(64)]
    results = server.moderate(*multipart(*[(name, b"") for name in names])).json["results"]
    assert [each["file"] for each in results] == [
        n.decode(errors="backslashreplace") for n in names
    ]


def test_mangled_bodies_are_the_client_s_errors(server):
    chance = random.Random(0)
    seeds = [
        (json.dumps({"images": [TEXT, {"file": "a", "image": TEXT}, [1.5, None]]}).encode(), {}),
        form((b"name=a; filename*=UTF-8''%C3%A9", picture(GREEN)), (b'name="b\\""', b"c")),
    ]
    green = scores_in(server.moderate(picture(GREEN)).result)
    for _ in range(1000):
        seed, headers = chance.choice(seeds)
        body = bytearray(seed)
        for _ in range(chance.randint(1, 3)):
            at, source = chance.randrange(len(body)), chance.randrange(len(seed))
            body[at : at + chance.randrange(3)] = seed[source : source + chance.randrange(9)]
        reply = server.moderate(bytes(body), headers)
        assert reply.status in (200, 400, 413, 422), reply.body
        assert reply.json.keys() & {"results", "error"}
        for result in reply.json.get("results", []):
            if "error" in result:
                assert result["verdict"] == "review"
            else:
                assert result["verdict"] == "allow"
                assert scores_in(result) == green


def test_a_request_that_names_no_model_is_judged_by_every_rule(start, model, tmp_path):
    pets = colour_model(tmp_path / "pets", ["dog", "cat"], WEIGHTS[[2, 4]])
    rules = [{"labels": ["porn"], "block": 0.8}, {"labels": ["cat"], "block": 0.8}]
    (tmp_path / "policy").write_text(json.dumps({"version": 1, "rules": rules}))
    server = start(model, f"twin={model}", pets, "--policy", tmp_path / "policy")

    reply = server.moderate(*multipart(*[(b"p", picture(c)) for c in (RED, BLUE, GREEN)])).json
    assert reply["models"] == ["colours", "pets"]
    red, blue, green = reply["results"]
    assert (red["verdict"], red["rule"], red["model"]) == ("block", "porn", "colours")
    assert (blue["verdict"], blue["rule"], blue["model"]) == ("block", "cat", "pets")
    assert (green["verdict"], green["rule_scores"].keys()) == ("allow", {"porn", "cat"})

    named = server.call("/v1/moderate?model=twin", picture(BLUE))
    assert (named.json["model"], named.result["verdict"]) == ("twin", "allow")
    assert server.call("/v1/classify", picture(BLUE)).json["model"] == "colours"
