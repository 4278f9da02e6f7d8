"""Becomes the infer command, which lies inside this package."""

import sys

from infer._os import PROGRAMS, become


def main() -> None:
    become(PROGRAMS / "infer", ["infer", *sys.argv[1:]])


if __name__ == "__main__":
    main()
