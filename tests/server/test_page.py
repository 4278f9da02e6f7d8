"""The built-in page, in headless Chromium."""

import pytest
from heads import yolo
from playwright.sync_api import expect
from serving import run
from toys import AMBER, GREEN, RED, picture

MARKUP = "<img src=x onerror=alert(1)>.png"


@pytest.fixture
def page(browser):
    opened = browser.new_page()
    errors = []
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    opened.close()
    assert errors == []


def choose(page, files):
    expect(page.locator("#model")).to_be_visible()
    page.set_input_files(
        "#files", [{"name": name, "mimeType": "image/png", "buffer": body} for name, body in files]
    )


def test_verdicts_follow_the_sliders(page, server, model, tmp_path):
    page.goto(server.url)
    files = [("junk", b"junk"), (MARKUP, picture(RED)), ("moving", picture(GREEN, AMBER))]
    choose(page, [*files, ("calm", picture(GREEN))])
    verdicts = page.locator(".verdict")
    expect(verdicts).to_have_text(["allow", "review", "block", "review"])
    expect(page.locator(".name")).to_have_text(["calm", "moving", MARKUP, "junk"])
    expect(page.locator(".reason").nth(1)).to_contain_text("2 of 2 frames")
    expect(page.locator(".bar").first).to_have_text("neutral99.9%")

    page.get_by_label("explicit review").fill("0.6")
    expect(verdicts).to_have_text(["allow", "allow", "block", "review"])
    page.get_by_label("explicit block").fill("0.3")
    expect(verdicts).to_have_text(["allow", "block", "block", "review"])

    (tmp_path / "policy").write_text(page.locator("#policy").text_content())
    (tmp_path / "moving").write_bytes(files[2][1])
    done = run("moderate", model, tmp_path / "moving", "--policy", tmp_path / "policy")
    assert done.stdout.startswith("block")


def test_dropping_a_picture_after_giving_the_token(page, start, model):
    page.goto(start(model, env={"INFER_TOKEN": "s3cret"}).url)
    expect(page.get_by_role("alert")).to_contain_text("token")
    page.get_by_label("Token").fill("s3cret")
    page.keyboard.press("Enter")
    expect(page.locator("#device")).to_have_text("on cpu")
    dragged = page.evaluate_handle(
        """bytes => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], "red.png"));
          return transfer;
        }""",
        list(picture(RED)),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dragged})
    expect(page.locator(".verdict")).to_have_text("block")


def test_boxes_lie_on_the_picture(page, start, tmp_path):
    page.goto(start(yolo(tmp_path, [[16, 24, 32, 16, 0.9, 0, 0]]), "--unsafe", "cat").url)
    choose(page, [("wide", picture(GREEN, size=(256, 128)))])
    expect(page.locator(".verdict")).to_have_text("block")
    expect(page.locator(".bar")).to_have_text("cat90.0%")
    frame, box = page.locator("img").bounding_box(), page.locator("rect").bounding_box()
    quarter = {"x": frame["x"], "width": frame["width"] / 2, "height": frame["width"] / 4}
    quarter["y"] = frame["y"] + frame["height"] / 2 - quarter["height"]
    assert box == pytest.approx(quarter, abs=4)
