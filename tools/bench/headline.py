"""The README's figures, which are taken from the tables of docs/performance.md."""

import re

from report import table

OVER = "Over ONNX Runtime and OpenVINO"


def between_marks(page: str, section: str) -> str:
    return page.partition(f"<!-- {section} -->")[2].partition(f"<!-- /{section} -->")[0]


def rows_of(text: str) -> list[dict[str, str]]:
    """Of the one table in the text, with each cell cut after its first word if that is a ratio."""
    header, *rows = (
        [re.sub(r"^([\d.]+x) .*", r"\1", cell.strip()) for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("| ")
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def headline(page: str) -> str:
    speeds = []
    for part in between_marks(page, "speed").split("### ")[1:]:
        ratios = sorted(float(row[OVER][:-1]) for row in rows_of(part) if row["Threads"] == "1")
        speeds.append([part.partition("\n")[0], f"{ratios[0]:.2f}x to {ratios[-1]:.2f}x"])
    host = re.findall(r"Host: (.*?) kernels", between_marks(page, "host"))[0]
    start = rows_of(between_marks(page, "start"))[0]
    folder = rows_of(between_marks(page, "pictures"))[0]
    return (
        table(
            ["Race, on one thread", "Speed-up over the faster of ONNX Runtime and OpenVINO"], speeds
        )
        + f"\n\nThe host is an {host} kernels. Beside a Python script with ONNX Runtime and Pillow,"
        + f"\n{start['Model']} goes from a cold start to its answer {start['Speed-up']} as fast,"
        + f" in {start['Memory']} the memory.\nIt goes through a folder of 12-megapixel JPEGs"
        + f" {folder['Over the script']} as fast."
    )
