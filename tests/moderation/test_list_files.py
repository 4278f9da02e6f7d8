"""A list of hashes means what its author meant, or is refused with the line's number."""

import hashlib

import pytest
from heads import answers, refusal
from serving import run
from toys import BLUE, GREEN, RED, picture

PICTURES = {"A": picture(GREEN), "B": picture(BLUE), "C": picture(RED)}
HASHES = {name: hashlib.sha256(contents).hexdigest() for name, contents in PICTURES.items()}


@pytest.fixture
def listed(tmp_path):
    for name, contents in PICTURES.items():
        (tmp_path / name).write_bytes(contents)
    return tmp_path / "list"


def write(listed, text):
    """<A> stands for that picture's hash."""
    for name, digest in HASHES.items():
        text = text.replace(f"<{name}>", digest)
    listed.write_text(text, newline="")
    return listed


def entries(model, listed):
    results = answers("moderate", model, *map(listed.with_name, PICTURES), "--block-list", listed)
    return "".join(r["file"][-1] for r in results if r["rule"] == "block_list")


@pytest.mark.parametrize(
    "text",
    [
        "<A>\r<B>\r",
        "<A>, <B>",
        "# <C> was a mistake\n<A>  # not <C>\n#<C>\n<B>",
        "<A>  <C>.png\n<B> *party #2.jpg\n",
        "SHA256 (<C>.png) = <A>\nSHA256 (b) = <B>\n",
        "#4711,<A>\n#4712,<B>\n",
        "ticket;sha256\n#4711;<A>\n#4712;<B>\n",
        'file,sha256\nparty #2.jpg,<A>\n"x <C> , ""y""\n.jpg",<B>\n',
        "file,sha256\n<C>,<A>\n#1.jpg,<B>\n",
        "file\tsha256\tnote\na\t<A>\t\nb\t<B>\tsee #3\n",
        "sep=;\r\nRemoved in March;\r\n;\r\nhash;reason\r\n<A>;spam\r\n<B>;\r\nTotal;2\r\n",
        "\ufeffhash,reason\n<A>,spam\n\ufeffhash,reason\n<B>,spam\n",
        "hash,reason\n<A>,spam\n<B>  # appended\n",
        '{"file":"x <C> #.jpg","sha256":"<A>"}\n{"file":"y","error":{"code":"io_error"}}\n<B>',
        '[\n "<A>",\n "<B>"\n]\n',
        '{"hashes": [{"name": "<C>", "hash": "<A>"}, {"hash": "<B>"}]}',
        "<A><B> " + "0" * 64 + " 100  # appended\n",
    ],
)
def test_it_holds_its_entries_and_no_name(model, listed, text):
    assert entries(model, write(listed, text)) == "AB"


@pytest.mark.parametrize(
    "second_line",
    [
        "<A>  # a.jpg<B>  # b.jpg",
        "# a comment<B>  # b.jpg",
        '{"file":"a","sha256":"<A>"}{"file":"b","sha256":"<B>"}',
        '<A>  # a.jpg{"file":"b","sha256":"<B>"}',
        "<A>,spam<B>,spam",
        "<A><B>",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a0",
        "9.86E+63",
        "b.jpg",
    ],
)
def test_a_line_that_may_have_lost_an_entry_is_named(model, listed, second_line):
    write(listed, f"<C>\n{second_line}\n<C>\n")
    assert "line 2" in refusal("moderate", model, listed.with_name("A"), "--block-list", listed)


@pytest.mark.parametrize("flags", [["hash"], ["hash", "--json"], ["moderate", "--csv"]])
def test_no_name_in_our_own_output_adds_or_hides_an_entry(model, listed, flags):
    other = HASHES["C"]
    for name in f"x {other} .png", "party #2.png", f"{'0' * 64} #.png", f'{other}",\n{other}', "#1":
        (path := listed.with_name(name)).write_bytes(PICTURES["A"])
        words = [*flags, *([model] if "moderate" in flags else []), name, "B", "missing"]
        listed.write_text(run(*words, cwd=listed.parent).stdout)
        assert entries(model, listed) == "AB", listed.read_text()
        path.unlink()


def test_an_empty_list_and_a_hash_on_both_get_a_notice(model, listed):
    words = "moderate", model, listed.with_name("A"), "--block-list"
    assert "the block list is empty" in run(*words, write(listed, "hash,reason\n")).stderr
    allowed = write(listed.with_name("allowed"), "<A>\n<C>")
    notices = run(*words, write(listed, "<A>\n<B>\n<B>"), "--allow-list", allowed, "-v").stderr
    assert "hashes on the block list: 2" in notices
    assert "hashes on both lists: 1" in notices
    assert HASHES["A"] in notices
