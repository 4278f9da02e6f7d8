"""The routes that other people's clients speak."""

import base64
import gzip
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from serving import multipart
from toys import AMBER, GREEN, RED, WEIGHTS, animation, colour_model, picture, scores_of


def detect(server, *pictures, headers=None):
    body, kind = multipart(*((b"image%d" % i, each) for i, each in enumerate(pictures)))
    return server.call("/v1/detect-images", body, kind | (headers or {}))


def classes(item):
    return {each["className"]: each["probability"] for each in item["predictions"]}


def test_misskey_gets_its_five_classes_best_first_and_an_item_for_each_part(server):
    reply = detect(server, picture(AMBER, size=(299, 299)), b"junk", headers={"X-Request-Id": "7"})
    good, bad = reply.json["result"]["results"]
    assert (reply.status, reply.json["success"], reply.headers["X-Request-Id"]) == (200, True, "7")
    expected = {label.title(): score for label, score in scores_of(AMBER).items()}
    assert good["success"]
    assert classes(good) == pytest.approx(expected, abs=1e-4)
    assert list(classes(good).values()) == sorted(classes(good).values(), reverse=True)
    assert (bad["success"], classes(bad)["Porn"], bad["error"]["code"]) == (True, 1, "bad_image")


def test_misskey_gets_two_classes_as_porn_and_neutral(start, tmp_path):
    server = start(colour_model(tmp_path, ["SFW", "NSFW"], WEIGHTS[2:4]), env={"INFER_TOKEN": "t"})
    assert server.call("/health").json == {"status": "ok"}
    refused = detect(server, picture(RED))
    assert (refused.status, refused.json["error"]["code"]) == (401, "AUTHENTICATION_REQUIRED")
    token = {"Authorization": "Bearer t"}
    raw = server.call("/v1/detect-images", picture(RED), token)
    assert (raw.status, raw.json["error"]["code"]) == (415, "UNSUPPORTED_MEDIA_TYPE")
    red, green = detect(server, picture(RED), picture(GREEN), headers=token).json["result"][
        "results"
    ]
    assert min(classes(red)["Porn"], classes(green)["Neutral"]) > 0.99


@pytest.mark.parametrize("limit", ["--max-queue=1", "--max-buffered=2MiB", "--max-connections=8"])
def test_misskey_and_the_gate_wait_where_others_are_shed(start, model, limit):
    server = start(model, "--max-body", "1MiB", limit)
    large = picture(GREEN, size=(400, 400), kind="BMP")
    body, kind = multipart((b"a", large), (b"b", large))
    bodies = (body, kind), (gzip.compress(body), kind | {"Content-Encoding": "gzip"})

    def post(number):
        return server.call(("/v1/detect-images", "/v1/gate")[number % 2], *bodies[number // 2 % 2])

    with ThreadPoolExecutor(24) as pool:
        replies = list(pool.map(post, range(96)))
    assert {reply.status for reply in replies} == {200}
    items = [item for reply in replies[::2] for item in reply.json["result"]["results"]]
    assert [classes(item)["Neutral"] > 0.99 for item in items] == [True] * 96


def test_what_misskey_cannot_get_scored_is_sensitive(start, model):
    limits = "--max-body=64KiB", "--max-pictures=2", "--max-pixels=10000", "--misskey-timeout=0.3"
    server, green = start(model, *limits), picture(GREEN)

    def causes(reply, count):
        items = reply.json["result"]["results"][:count]
        assert [(item["success"], classes(item)["Porn"]) for item in items] == [(True, 1)] * count
        return {item["error"]["code"] for item in items}

    assert causes(detect(server, picture(GREEN, size=(200, 200))), 1) == {"limit_exceeded"}
    assert causes(detect(server, green, green, green), 3) == {"limit_exceeded"}
    assert causes(detect(server, green, bytes(70_000)), 2) == {"limit_exceeded"}
    assert server.metric('infer_requests_total{route="/v1/detect-images",status="413"}') == 2

    hurried = start(model, "--misskey-timeout", "0.001")
    assert causes(detect(hurried, animation(2000, (200, 200))), 1) == {"overloaded"}


def part(content):
    url = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.fixture
def moderations(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="any", max_retries=0) as client:
        yield client.moderations


def test_the_openai_sdk_gets_one_result_for_its_parts(moderations):
    (safe,) = moderations.create(input=[part(picture(GREEN))]).results
    reply = moderations.create(
        model="omni-moderation-latest", input=[part(picture(GREEN)), part(picture(RED))]
    )
    (unsafe,) = openai.types.ModerationCreateResponse.model_validate(reply.to_dict()).results
    assert (safe.flagged, unsafe.flagged) == (False, True)
    assert (unsafe.categories.sexual, unsafe.categories.violence) == (True, False)
    assert safe.category_scores.sexual < 0.01 < 0.99 < unsafe.category_scores.sexual
    types = unsafe.category_applied_input_types
    assert (types.sexual, types.violence) == (["image"], [])


@pytest.mark.parametrize(
    "given",
    [
        "words",
        ["words"],
        [],
        [part(picture(GREEN)), {"type": "text", "text": "words"}],
        [part(picture(GREEN)), part(b"junk")],
        [{"type": "image_url", "image_url": "data:,"}],
        [{"type": "image_url", "image_url": {"url": "http://127.0.0.1:1/cat.png"}}],
    ],
)
def test_the_openai_sdk_raises_for_what_was_not_judged(moderations, given):
    with pytest.raises(openai.BadRequestError) as caught:
        moderations.create(input=given)
    assert caught.value.type == "invalid_request_error"


def test_the_gates_status_is_the_verdict(server, start, model):
    uploads = [picture(GREEN), picture(AMBER), picture(RED), b"junk"]
    lenient = start(model, "--gate-passes-review")
    assert [server.call("/v1/gate", each).status for each in uploads] == [200, 403, 403, 403]
    assert [lenient.call("/v1/gate", each).status for each in uploads] == [200, 200, 403, 403]
    form = multipart((b"a", picture(GREEN)), (b"b", picture(RED)))
    assert server.call("/v1/gate", *form).status == 403


def form(field, text):
    body, kind = multipart((b"good.png", picture(GREEN)))
    head = f'--edge\r\nContent-Disposition: form-data; name="{field}"\r\n\r\n{text}\r\n'
    return head.encode() + body, kind


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "data:image/png;base64,{}",
        'See <img src="DATA:;base64,{}">',
        "data:,![](data:;base64,{})",
    ],
)
def test_the_gate_judges_a_picture_in_a_text_field(server, text):
    texts = (text.format(base64.b64encode(picture(colour)).decode()) for colour in (GREEN, RED))
    assert [server.call("/v1/gate", *form("bio", each)).status for each in texts] == [200, 403]


def test_the_gate_passes_ordinary_text_under_any_name_but_no_picture_that_it_cannot_see(server):
    for field in "model", "review", "policy":
        assert server.call("/v1/gate", *form(field, "My data: fine, thanks")).status == 200
    for text in "data:image/svg+xml,<svg/>", "<svg/>", "data:image/png;base64,AAAA":
        assert server.call("/v1/gate", *form("bio", text)).status == 403


def test_pict_rs_streams_its_upload_with_the_token_in_the_url(start, model):
    server = start(model, "--verbose", env={"INFER_TOKEN": "s3cret"})
    statuses = [
        server.call(path, iter([picture(GREEN)]), {"Content-Type": "image/png"}).status
        for path in ("/v1/gate?token=s3cret", "/v1/gate?token=s3cre", "/v1/moderate?token=s3cret")
    ]
    metrics = server.call("/metrics", headers={"Authorization": "Bearer s3cret"})
    server.close()
    assert statuses == [200, 401, 401]
    assert "s3cre" not in server.log_file.read_text() + metrics.body.decode()
