"""usage: python -m infer.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]

Runs a Python program with infer in the place of ONNX Runtime, in its child processes too.
"""

import os
import sys
from pathlib import Path

from infer._os import become


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(__doc__, end="")
        sys.exit(0 if sys.argv[1:] else 2)
    folders = [str(Path(__file__).parent / "_stand_in"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    become(sys.executable, [sys.executable, *sys.argv[1:]])


if __name__ == "__main__":
    main()
