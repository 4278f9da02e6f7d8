"""The manual agrees with itself."""

import re

from headline import between_marks, headline
from installed import ROOT


def test_the_readme_has_the_figures_of_the_page_on_performance():
    figures = headline((ROOT / "docs/performance.md").read_text())
    assert between_marks((ROOT / "README.md").read_text(), "headline").strip() == figures


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\w`?\]\((?!http)([^#) ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, path, anchor))
    assert not broken
