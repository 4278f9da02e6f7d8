"""The inner loops of the products, as the compiler has built them."""

import platform
import re
import subprocess

import pytest
from serving import INFER

PRODUCT = re.compile(r"vfmadd231ps|vpdp(wssd|busd)|vpmadd(wd|ubsw)")
VECTOR_STORE = re.compile(r"vmov\w+ +%[yz]mm\d+,[^%]*\(")
TILE = re.compile(r"(avx\d+)::\w+Tiles?<.*?(\w+Dot), (\d), (\d)>::run")


def loops(listing):
    """The instructions of each loop that has no other jump in it."""
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ *(\w+):\t(.*)", listing, re.M)]
    for end, text in lines:
        if (jump := re.match(r"j\w+ +(\w+) <", text)) and (start := int(jump[1], 16)) < end:
            body = [each for at, each in lines if start <= at < end]
            if not any(each.startswith(("j", "call")) for each in body):
                yield body


def tile_loops(binary):
    """By instruction set, dot product, pixels and vectors."""
    words = "objdump", "--disassemble", "--demangle", "--no-show-raw-insn", binary
    for function in subprocess.check_output(words, text=True).split("\n\n"):
        if tile := TILE.search(function.partition("\n")[0]):
            for body in loops(function):
                if sum(bool(PRODUCT.search(each)) for each in body) >= 4:
                    yield tile.groups(), body


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 code")
def test_no_sum_is_spilled():
    found = list(tile_loops(INFER.parents[1] / "lib/libinfer_engine_static.a"))
    dots = "FloatDot", "ByteDot", "PairedByteDot", "Int16Dot", "PairedInt16Dot"
    whole = {(isa, dot, n, "2") for isa, n in (("avx2", "6"), ("avx512", "8")) for dot in dots}
    assert whole <= {tile for tile, _ in found}
    assert {tile for tile, body in found if any(map(VECTOR_STORE.match, body))} == set()
