"""SIGHUP, and what a server records of each verdict."""

import hashlib
import json
import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from serving import ROOT, multipart, run, wait_until
from toys import AMBER, GREEN, LABELS, RED, WEIGHTS, colour_model, picture


def reload(server):
    """The outcome's line in the log."""

    def outcomes():
        return sorted(server.events("reloaded") + server.events("reload_failed"), key=str)

    before = len(outcomes())
    server.process.send_signal(signal.SIGHUP)
    return wait_until(lambda: outcomes()[before:])[0]


def write_policy(path, block):
    rule = {"name": "red", "labels": ["porn"], "block": block}
    path.write_text(json.dumps({"version": 1, "rules": [rule]}))
    return path


def test_the_policy_token_lists_and_model_change_together_or_not_at_all(start, tmp_path):
    model, policy = colour_model(tmp_path), write_policy(tmp_path / "policy", 0.9)
    (token := tmp_path / "token").write_text("old")
    (hashes := tmp_path / "hashes").touch()
    server = start(model, "--policy", policy, "--token-file", token, "--block-list", hashes)

    def rules(key):
        headers = {"Authorization": f"Bearer {key}"}
        return [server.moderate(picture(c), headers).result["rule"] for c in (RED, AMBER, GREEN)]

    def metrics(key):
        return server.call("/metrics", headers={"Authorization": f"Bearer {key}"}).body.decode()

    write_policy(policy, 0.3)
    token.write_text("new")
    hashes.write_text(hashlib.sha256(picture(GREEN)).hexdigest())
    model.write_bytes(b"half a copy")
    failure = reload(server)
    assert (failure["event"], "model.onnx" in failure["message"]) == ("reload_failed", True)
    assert rules("old") == ["red", None, None]
    assert "\ninfer_last_reload_successful 0" in metrics("old")

    colour_model(tmp_path, LABELS, WEIGHTS[[0, 1, 3, 2, 4]])
    changed = reload(server)["changed"]
    assert changed == [f"model {tmp_path.name}", "policy default", "list block_list", "token"]
    assert rules("new") == [None, "red", "block_list"]
    assert server.moderate(picture(RED), {"Authorization": "Bearer old"}).status == 401
    assert "\ninfer_last_reload_successful 1" in metrics("new")


def test_the_log_leads_from_a_verdict_to_its_policy_and_its_listed_hash(start, model, tmp_path):
    policy = write_policy(tmp_path / "policy", 0.9)
    (hashes := tmp_path / "list").write_text("0" * 64)
    server = start(model, "--policy", policy, "--block-list", hashes)
    assert reload(server)["changed"] == []
    write_policy(policy, 0.3)
    assert reload(server)["changed"] == ["policy default"]
    pdq = json.loads(run("hash", ROOT / "models/cat.jpg", "--json").stdout)["pdq"]
    hashes.write_text(pdq)
    assert reload(server)["changed"] == ["list block_list"]

    result = server.moderate(picture(GREEN, RED, kind="GIF")).result
    server.moderate((ROOT / "models/cat.jpg").read_bytes())
    wait_until(lambda: len(server.events("request")) == 2)
    scored, listed = sorted(server.events("request"), key=lambda line: "match" in line)
    assert (scored["score"], scored["frame"]) == (result["score"], 1)
    assert (scored["view"], scored["box"]) == ("whole", [0, 0, 24, 24])
    assert (listed["match"], listed["distance"], "score" in listed) == (pdq, 0, False)
    old, new = (line for line in server.events("in_use") if line["kind"] == "policy")
    assert (new["earlier_digest"], new["digest"]) == (old["digest"], scored["policy_digest"])
    assert new["policy"]["rules"][0]["block"] == 0.3


def test_no_request_is_lost_or_judged_by_halves(start, tmp_path):
    model, policy = colour_model(tmp_path), write_policy(tmp_path / "policy", 0.9)
    server, is_done = start(model, "--policy", policy), threading.Event()

    def client():
        seen = set()
        while not is_done.is_set():
            result = server.moderate(picture(AMBER)).result
            seen.add((result["model_digest"], result["policy_digest"], result["verdict"]))
        return seen

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(client) for _ in range(4)]
        try:
            for turn in range(1, 13):
                colour_model(tmp_path, LABELS, WEIGHTS + turn % 2)
                write_policy(policy, 0.3 if turn % 2 else 0.9)
                assert reload(server)["event"] == "reloaded"
                assert server.moderate(picture(AMBER)).result["rule"] == (
                    "red" if turn % 2 else None
                )
        finally:
            is_done.set()
    seen = set().union(*(each.result() for each in clients))
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [2, 2, 2]
    assert len(seen) == 2


def test_a_request_chooses_among_named_policies(start, model, tmp_path):
    server = start(model, "--named-policy", f"strict={write_policy(tmp_path / 'strict', 0.3)}")
    usual, strict, unknown = (
        server.call(f"/v1/moderate{query}", picture(AMBER))
        for query in ("", "?policy=strict", "?policy=lax")
    )
    assert (usual.result["verdict"], strict.result["verdict"]) == ("review", "block")
    assert (unknown.status, "strict" in unknown.json["error"]["message"]) == (404, True)


def test_the_log_and_the_metrics_account_for_each_verdict(start, model):
    server = start(model)
    reply = server.moderate(*multipart((b"a", picture(GREEN)), (b"private", picture(RED))))
    (line,) = wait_until(lambda: server.events("request"))
    keys = "verdict", "rule", "sha256", "model_digest", "policy_digest"
    assert [line[key] for key in keys] == [reply.json["results"][1][key] for key in keys]
    assert [each["id"] for each in (line, *server.events("picture"))] == [
        reply.headers["X-Request-Id"]
    ] * 3
    assert "private" not in server.log_file.read_text()

    def series(name, *labels):
        lines = server.call("/metrics").body.decode().splitlines()
        (only,) = (s for s in lines if s.startswith(name) and all(each in s for each in labels))
        return float(only.split()[-1])

    assert series("infer_rule_verdicts_total", 'rule="explicit"', 'verdict="block"') == 1
    assert series("infer_rule_verdicts_total", 'rule="explicit"', 'verdict="review"') == 0
    assert series("infer_rule_score_bucket", 'rule="explicit"', 'le="0.5"') == 1
    assert series("infer_rule_score_count", 'rule="explicit"') == 2


def test_the_alerts_name_real_metrics_and_fire(server):
    rules = (ROOT / "tools/server/deploy/alerts.yaml").read_text()
    server.moderate(picture(RED))
    served = set(re.findall(r"^infer_\w+", server.call("/metrics").body.decode(), re.MULTILINE))
    assert set(re.findall(r"(?<!:)\binfer_\w+", rules)) <= served
    tests = ROOT / "tests/server/alerts.yaml"
    done = subprocess.run(["promtool", "test", "rules", tests], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_lists_are_counted_and_no_reload_empties_one_or_hangs(start, model, tmp_path):
    red, green = (hashlib.sha256(picture(colour)).hexdigest() for colour in (RED, GREEN))
    (blocked := tmp_path / "blocked").write_text(f"{red}\n{green}\n")
    (allowed := tmp_path / "allowed").touch()
    server = start(model, "--block-list", blocked, "--allow-list", allowed)
    allowed.write_text(green)
    assert reload(server)["event"] == "reloaded"
    counts = {"block_list": 2, "allow_list": 1, "on_both": 1}
    assert [line["allow_list"] for line in server.events("lists")] == [0, 1]
    assert any(green in line["message"] for line in server.events("notice"))
    assert server.call("/v1/status").json["lists"] == counts
    assert {k: server.metric(f'infer_list_entries{{list="{k}"}}') for k in counts} == counts

    blocked.write_text("hash,reason\n")
    assert "is now empty" in reload(server)["message"]
    blocked.unlink()
    os.mkfifo(blocked)
    assert "pipe" in reload(server)["message"]
    assert server.moderate(picture(GREEN)).result["rule"] == "block_list"
