"""The forms in which pictures arrive."""

import base64
import gzip
import json
import random
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import ROOT, multipart, run
from toys import AMBER, GREEN, RED, picture, scores_in, scores_of

CAT = ROOT / "models/cat.jpg"
TEXT = base64.b64encode(picture(RED)).decode()


def curl(server, *words):
    command = ["curl", "-sS", "--noproxy", "*", "--fail-with-body", *words]
    return json.loads(subprocess.check_output([*command, server.url + "/v1/classify"]))["results"]


def test_curl_gets_the_lines_of_the_command(server, model):
    line = json.loads(run(model, CAT, "--json").stdout)
    assert curl(server, "--data-binary", f"@{CAT}") == [line | {"file": "-"}]
    chunked = ["-H", "Transfer-Encoding: chunked", "--data-binary", f"@{CAT}"]
    assert curl(server, *chunked) == [line | {"file": "-"}]
    form = ["-F", f"a=@{CAT}", "-F", "note=hello", "-F", f'b=@{CAT};filename="a;b.jpg"']
    assert curl(server, *form) == [line | {"file": "cat.jpg"}, line | {"file": "a;b.jpg"}]
    assert scores_in(curl(server, "-d", json.dumps({"image": TEXT}))[0]) == pytest.approx(
        scores_of(RED), rel=1e-4
    )


@pytest.mark.parametrize(
    "text",
    [
        TEXT.rstrip("="),
        base64.urlsafe_b64encode(picture(RED)).decode(),
        base64.encodebytes(picture(RED)).decode(),
        "data:image/png;base64," + TEXT,
    ],
    ids=["unpadded", "url-safe", "wrapped", "data-url"],
)
def test_base64_in_its_usual_forms(server, text):
    assert server.moderate(json.dumps({"image": text})).result["verdict"] == "block"


@pytest.mark.parametrize("kind", ["image/png", "application/json", "multipart/form-data", "x"])
def test_a_raw_picture_may_have_any_content_type(server, kind):
    assert server.moderate(picture(RED), {"Content-Type": kind}).result["verdict"] == "block"


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_compressed_bodies(server, name, pack):
    packed, headers = pack(picture(RED)), {"Content-Encoding": name}
    assert server.moderate(packed, headers).result["verdict"] == "block"
    assert server.moderate(packed[:-9], headers).status == 400
    assert server.moderate(packed, {"Content-Encoding": "br"}).status == 415


def test_bad_items_keep_their_places_and_spoil_no_other(server):
    items = [TEXT, "???", {"file": "x.png", "image": TEXT}, 7, server.url + "/cat.jpg", "", TEXT]
    reply = server.moderate(json.dumps({"images": items}))
    results = reply.json["results"]
    assert reply.status == 200
    assert [each["verdict"][0] for each in results] == list("brbrrrb")
    assert ["error" in each for each in results] == [False, True, False, True, True, True, False]
    assert results[2]["file"] == "x.png"
    assert "fetches no URL" in results[4]["error"]["message"]


@pytest.mark.parametrize("body", [b"", b"<html>404</html>", picture(GREEN)[:60]])
def test_a_lone_bad_picture_is_a_client_error_and_never_allowed(server, body):
    reply = server.moderate(body)
    assert (reply.status, reply.result["error"]["code"]) == (422, "bad_image")
    assert [reply.result[key] for key in ("verdict", "rule", "score")] == [
        "review",
        "on_error",
        None,
    ]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"image": ', 400, "not valid JSON"),
        ('{"url": "x"}', 400, '"images"'),
        ('{"images": "x"}', 400, '"images"'),
        ('{"images": []}', 400, "no picture"),
        ("[" * 100_000, 400, "nests"),
        ('{"images": [' + "0," * 64 + "0]}", 413, "64 pictures"),
        ('{"x": [' + "0," * 100_000 + "0]}", 413, "values"),
    ],
    ids=range(7),
)
def test_malformed_json(server, body, status, cause):
    reply = server.moderate(body)
    assert reply.status == status
    assert cause in reply.json["error"]["message"]


def test_a_form_that_is_cut_anywhere_is_refused_whole(server):
    body, headers = multipart((b"a", picture(GREEN)), (b"b", picture(RED)))
    for length in range(0, len(body) - 2, 5):
        assert server.moderate(body[:length], headers).status == 400


def test_names_stay_text(server):
    reply = server.moderate(*multipart((b'\xff\\"\xc3\xa9\t', picture(AMBER))))
    assert reply.result["file"] == '\\xff"é\t'


def test_top_and_model_are_checked(server):
    assert (
        len(server.call("/v1/classify?top=2&model=colours", picture(RED)).result["predictions"])
        == 2
    )
    assert server.call("/v1/moderate?top=1", picture(AMBER)).result["score"] == pytest.approx(
        scores_of(AMBER)["porn"] + scores_of(AMBER)["hentai"], rel=1e-4
    )
    assert server.call("/v1/classify?top=-1", picture(RED)).status == 400
    assert server.call("/v1/classify?model=other", picture(RED)).status == 404


def test_concurrent_requests_each_get_their_own_answers(server):
    def exchange(seed):
        chance = random.Random(seed)
        colours = [tuple(chance.randbytes(3)) for _ in range(chance.randint(2, 6))]
        broken = chance.randrange(len(colours))
        files = [(b"p", picture(c)[: 50 if i == broken else None]) for i, c in enumerate(colours)]
        results = server.moderate(*multipart(*files)).json["results"]
        assert "error" in results.pop(broken)
        del colours[broken]
        for colour, result in zip(colours, results, strict=True):
            assert scores_in(result) == pytest.approx(scores_of(colour), rel=1e-4)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(exchange, range(150)))
