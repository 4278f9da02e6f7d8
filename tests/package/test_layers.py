"""The folders depend on each other as docs/architecture.md says."""

import re

from installed import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
ROWS = re.findall(
    r"^\| `([\w/]+)` \| (.*?) ?\|", PAGE.split("## The tree")[1].split("\n## ")[0], re.MULTILINE
)
USES = {folder: set(re.findall(r"`(\w+)`", uses)) for folder, uses in ROWS}
BY_NAME = {folder.rpartition("/")[2]: folder for folder in USES}
# A folder may not reach past its own layer through the public headers either.
PICTURE_HEADERS = {"classifier", "infer", "moderator", "picture", "policy", "preprocessing"}
PICTURE_HEADERS |= {"hashes", "image", "predictor"}
MODEL_HEADERS = {"classifier", "doctor", "infer", "inspect", "model", "moderator", "session"}
MODEL_HEADERS.add("predictor")


def includes(folder):
    files = [f for f in (ROOT / folder).rglob("*") if f.suffix in (".h", ".cpp", ".cu")]
    return {(f, name) for f in files for name in re.findall(r'#include "(.+)"', f.read_text())}


def public_headers(folder):
    return {name[6:-2] for _, name in includes(folder) if name.startswith("infer/")}


def owner(name):
    """The folder of the table that an included file lies in, if any."""
    return next((part for part in name.split("/")[:-1] if part in BY_NAME), None)


def test_the_table_has_every_folder_and_each_uses_only_those_above_it():
    parents = {"runtime", "runtime/engine", "runtime/pictures", "tools/server"}
    folders = [folder for parent in parents for folder in (ROOT / parent).iterdir()]
    expected = {f.relative_to(ROOT).as_posix() for f in folders if f.is_dir()}
    assert expected - parents - set(USES) == {"runtime/include", "tools/server/deploy"}
    above = set()
    for folder, uses in USES.items():
        assert uses <= above, folder
        above.add(folder.rpartition("/")[2])


def test_each_folder_includes_just_what_the_table_says():
    for folder, uses in USES.items():
        found = {owner(name) for _, name in includes(folder) if not name.startswith("infer/")}
        assert found - {None, folder.rpartition("/")[2]} == uses, folder


def test_the_engine_knows_no_pictures_and_media_no_model():
    for folder in ("runtime/base", "runtime/engine"):
        assert not public_headers(folder) & PICTURE_HEADERS, folder
    assert not public_headers("runtime/pictures/media") & MODEL_HEADERS


def test_no_front_end_links_another():
    for folder in ("infer", "python", "server"):
        text = (ROOT / "tools" / folder / "CMakeLists.txt").read_text()
        linked = re.findall(r"link_libraries\(\w+([^)]*)", text)
        assert linked
        assert not re.search("infer_server|infer_command|_native", "".join(linked)), folder


def sources(*folders):
    files = [f for folder in folders for f in (ROOT / folder).rglob("*")]
    return {f: f.read_text() for f in files if f.suffix in (".h", ".cpp", ".cu")}


def test_only_base_os_calls_the_operating_system():
    """A header that ends in .h belongs to the system, unless it is one of these libraries'."""
    libraries = (
        r"fmt/|absl/|prometheus/|nanobind/|Python|utf8/|yaml-cpp/|infer/|curl/|csv|zlib|cxxabi|"
        r"j(peglib|error)|png|gif_lib|webp/|tiff|avif/|libheif/|jxl/|lcms2|libav|libsw|"
        r"cu(da|dnn|blas)|[ix]mmintrin|arm_neon|std(def|int)"
    )
    for file, text in sources("runtime", "models", "tools").items():
        if not re.search(r"/base/os/(linux/|windows/|x86\.cpp)", str(file)):
            for header in re.findall(r"#include <(.+\.h)>", text):
                assert re.match(libraries, header), (file, header)
            assert not re.search(r'"/(proc|sys|dev|etc)/|os/(linux|windows)|\.native\(\)', text), (
                file
            )


def test_no_alias_or_using_declaration_is_unused():
    """clang-tidy checks this only in the file that it is given, and CI gives it whole folders."""
    declaration = r"^ *(?:namespace (\w+) = |using (?:\w+::)+(\w+);)"
    for file, text in sources("runtime", "models", "tools", "tests").items():
        for names in re.findall(declaration, text, re.MULTILINE) if file.suffix != ".h" else []:
            assert len(re.findall(rf"\b{''.join(names)}\b", text)) > 1, (file, names)


def test_the_service_knows_no_status_code():
    for file in (ROOT / "tools/server/service").iterdir():
        assert not re.search(r"\b[245]0\d\b|Refusal", file.read_text()), file
