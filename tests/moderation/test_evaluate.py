"""infer evaluate, on pictures whose redness is their score."""

import collections
import hashlib
import json

import pytest
from heads import answer, answers, refusal
from playwright.sync_api import expect
from serving import run
from toys import WEIGHTS, colour_model, picture

HOSTILE = "<img src=x onerror=alert(1)> <!--<script> DATA_GOES_HERE.png"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """They overlap, and every fourth picture is large."""
    root = tmp_path_factory.mktemp("evaluate")
    for name, reds in ("good", range(40, 140)), ("bad", range(120, 220)):
        (root / name).mkdir()
        for red in reds:
            size = (200, 200) if red % 4 == 0 else (24, 24)
            file = HOSTILE if (name, red) == ("good", 139) else f"{red}.png"
            (root / name / file).write_bytes(picture((red, 150, 0), size=size))
    return "--good", root / "good", "--bad", root / "bad"


def counts(model, folder, *flags):
    verdicts = collections.Counter(r["verdict"] for r in answers("moderate", model, folder, *flags))
    return {verdict: verdicts[verdict] for verdict in ("allow", "review", "block")}


def test_it_counts_what_moderating_says_with_intervals_and_by_size(model, folders):
    found = answer("evaluate", model, *folders)
    assert found["good"] == counts(model, folders[1]) == {"allow": 64, "review": 36, "block": 0}
    assert found["bad"] == counts(model, folders[3])
    wilson = {"value": 0.36, "low": 0.2727, "high": 0.4576, "count": 36, "of": 100}
    assert found["false_alarms"] == pytest.approx(wilson, abs=1e-4)
    assert [(size["from"], size["recall"]["of"]) for size in found["sizes"]] == [(1, 75), (192, 25)]
    assert "36.0% (27.3 to 45.8)" in run("evaluate", model, *folders).stdout


@pytest.mark.parametrize(
    ("flag", "share", "allowed"),
    [("--recall", "0.9", [90, 10]), ("--false-alarms", "0.07", [93, 13])],
)
def test_the_policy_that_it_writes_reaches_the_target(
    model, folders, tmp_path, flag, share, allowed
):
    tuned = answer("evaluate", model, *folders, flag, share, "-o", tmp_path / "p")["tuned"]
    given = [counts(model, folder, "--policy", tmp_path / "p") for folder in folders[1::2]]
    assert [each["allow"] for each in given] == allowed
    assert given == [tuned["good"], tuned["bad"]]
    assert "too few" not in tuned["doubt"]


@pytest.mark.parametrize(
    ("flags", "reached"),
    [
        ("--block-recall=0.6", {"block_recall": 60}),
        ("--false-blocks=0.03", {"false_blocks": 3}),
        ("--false-blocks=0.5", {"false_blocks": 50, "false_alarms": 50}),
        ("--false-blocks=0.03 --recall=0.95", {"false_blocks": 3, "recall": 95}),
        ("--block-recall=0.5 --false-alarms=0.1", {"block_recall": 50, "false_alarms": 10}),
    ],
)
def test_block_is_tuned_alone_or_with_review(model, folders, tmp_path, flags, reached):
    tuned = answer("evaluate", model, *folders, *flags.split(), "-o", tmp_path / "p")["tuned"]
    assert {name: tuned[name]["count"] for name in reached} == reached
    assert counts(model, folders[3], "--policy", tmp_path / "p") == tuned["bad"]
    assert tuned["block_threshold"] == tuned["policy"]["rules"][0]["block"]


def test_targets_for_block_that_cannot_be_met_write_no_policy(model, folders, tmp_path):
    targets = "--block-recall=0.99", "--false-alarms=0.01"
    done = run("evaluate", model, *folders, *targets, "-o", tmp_path / "p")
    assert (done.returncode, "reach both targets" in done.stdout) == (1, True)
    assert not (tmp_path / "p").exists()
    rules = [{"labels": ["porn"], "review": 0.5}]
    (tmp_path / "mild").write_text(json.dumps({"version": 2, "rules": rules}))
    flags = "--policy", tmp_path / "mild", "--false-blocks=0.1"
    assert '"block" threshold' in refusal("evaluate", model, *folders, *flags)


def test_it_says_when_it_cannot_tell(model, folders, tmp_path):
    doubt = answer("evaluate", model, *folders, "--false-alarms", "0.001")["tuned"]["doubt"]
    assert "too few good pictures to tell: 100" in doubt
    (cut := tmp_path / "cut.png").write_bytes(b"\x89PNG")
    done = run("evaluate", model, "--good", cut, "--false-alarms", "0.1", "-o", tmp_path / "p")
    assert (done.returncode, "No threshold reaches" in done.stdout) == (1, True)
    assert not (tmp_path / "p").exists()


def test_stored_results_replay_and_compare_without_a_model(model, folders, tmp_path):
    other = colour_model(tmp_path / "other", weights=WEIGHTS * 2)
    first = answer("evaluate", model, *folders, "--save", tmp_path / "first")
    second = answer("evaluate", other, *folders, "--save", tmp_path / "second")
    other.unlink()
    assert answer("evaluate", tmp_path / "second") == second
    for flags in ("--review", "0.4"), ("--unsafe", "neutral"):
        replayed = answer("evaluate", tmp_path / "first", *flags)
        assert replayed == answer("evaluate", model, *folders, *flags) != first
    assert "turns" in refusal("evaluate", tmp_path / "first", "--turns")

    compared = answer("evaluate", tmp_path / "first", "--against", tmp_path / "second")
    assert (compared["compared"], compared["other"]["good"]) == (200, second["good"])
    assert sum(not each["bad"] for each in compared["disagreements"]) == (
        second["good"]["allow"] - first["good"]["allow"]
    )
    (tmp_path / "p").write_text(json.dumps({"version": 1}))
    assert (
        answer("evaluate", tmp_path / "first", "--against", tmp_path / "p")["disagreements"] == []
    )

    lines = (tmp_path / "first").read_text().splitlines(keepends=True)
    (tmp_path / "first").write_text("".join(lines[:-1]))
    assert "199 of its 200" in refusal("evaluate", tmp_path / "first")


def test_no_output_replaces_an_input(model, folders):
    for flag, victim in ("--report", folders[1] / "40.png"), ("--save", model):
        assert "not replaced" in refusal("evaluate", model, *folders, flag, victim)


def test_the_report_stands_alone_in_a_browser(model, folders, tmp_path, browser):
    answer("evaluate", model, *folders, "--report", tmp_path / "report.html")
    page, events = browser.new_page(), []
    for name in "request", "dialog", "pageerror":
        page.on(name, events.append)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#false-alarms")).to_contain_text("36 of 100, or 36.0% (27.3 to 45.8)")
    worst = page.locator("#good figure").first
    expect(worst.locator("figcaption")).to_contain_text(HOSTILE)
    expect(worst.locator("img")).to_have_css("filter", "blur(18px)")
    worst.locator("button").click()
    expect(worst.locator("img")).to_have_css("filter", "none")
    assert worst.locator("img").evaluate("image => image.naturalWidth") > 0

    expect(page.locator("#subject")).to_contain_text(f"Model: {model.parent.name}")
    expect(page.locator("#subject")).to_contain_text(hashlib.sha256(model.read_bytes()).hexdigest())
    expect(page.locator("#sizes tr").last).to_contain_text("192 to 383")
    ticks = {
        text: float(page.locator("#by-alarms").get_by_text(text, exact=True).get_attribute("x"))
        for text in ("0.5%", "1%", "2%")
    }
    assert ticks["0.5%"] + 5 < ticks["1%"] < ticks["2%"] - 5

    page.locator("#block").fill("0.6")
    page.locator("#by-threshold").click()
    (tmp_path / "p").write_text(page.locator("#policy").inner_text())
    allowed, _, blocked = counts(model, folders[3], "--policy", tmp_path / "p").values()
    assert blocked > counts(model, folders[3])["block"]
    expect(page.locator("#block-recall")).to_contain_text(f"{blocked} of 100")
    assert 10 < allowed < 50
    expect(page.locator("#recall")).to_contain_text(f"{100 - allowed} of 100")
    assert [event.url for event in events] == [page.url]
