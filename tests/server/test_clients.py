"""The routes that other people's clients speak."""

import base64
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from serving import multipart
from toys import AMBER, GREEN, RED, WEIGHTS, colour_model, picture, scores_of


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
    assert (bad["success"], bad["error"]["code"]) == (False, "IMAGE_DECODE_FAILED")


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


def test_misskey_waits_where_others_are_shed(start, model):
    server = start(model, "--max-queue", "1", "--max-body", "1MiB", "--max-buffered", "2MiB")
    large = picture(RED, size=(400, 400), kind="BMP")
    with ThreadPoolExecutor(24) as pool:
        replies = list(pool.map(lambda _: detect(server, large, large), range(96)))
    assert {reply.status for reply in replies} == {200}
    assert all(item["success"] for r in replies for item in r.json["result"]["results"])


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
