"""The GPU host as the stages of the check see it."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from gpu_report import Report, require

TOLERANCES = {"fp32": 1e-4, "tf32": 2e-2, "fp16": 2e-2}


@dataclass
class Host:
    bundle: Path
    scratch: Path
    simulator: Path | None
    """The simulated GPU's library. With it PyTorch runs on the CPU, and no time means anything."""
    report: Report
    _held: list[torch.Tensor] = field(default_factory=list)

    def say(self, line: str = "") -> None:
        self.report.say(line)

    def environment(self, **more: str) -> dict[str, str]:
        """Gives infer the bundle's libraries, and the GPU, CUDA and cuDNN that PyTorch has."""
        folders = [str(self.bundle / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        variables = {
            "INFER_CUDA_PATH": str(Path(torch.__file__).parents[1]),
            **os.environ,
            "INFER_CACHE_DIR": str(self.scratch / "cache"),
            "INFER_WAIT_FOR_GPU": "1",
            "INFER_TEST_ONNX_DATA": str(self.bundle / "onnx"),
        }
        if self.simulator:
            folders.append(str(self.simulator.parent))
            variables["LD_PRELOAD"] = str(self.simulator)
            variables["SIMULATED_GPU"] = f"free={self.scratch / 'free'}"
        return {**variables, "LD_LIBRARY_PATH": ":".join(filter(None, folders)), **more}

    def run(self, *command: object, **variables: str) -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in command]
        result = subprocess.run(
            words,
            env=self.environment(**variables),
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        self.report.log(f"$ {' '.join(words)}\n{result.stdout}{result.stderr}")
        tail = "\n".join([*result.stdout.splitlines()[-40:], *result.stderr.splitlines()[-10:]])
        require(result.returncode == 0, f"status {result.returncode}: {' '.join(words)}\n{tail}")
        return result

    @property
    def program(self) -> Path:
        return self.bundle / "bin/infer"

    def infer(self, *arguments: object) -> tuple[dict[str, Any], str]:
        """Its JSON, and its verbose messages."""
        result = self.run(self.program, *arguments, "--json", "--verbose")
        return json.loads(result.stdout), result.stderr

    def leave_free(self, mebibytes: int | None) -> None:
        """Holds all of the GPU's memory but this much, as another process might. None lets go."""
        if self.simulator:
            (self.scratch / "free").write_text(str(8192 if mebibytes is None else mebibytes))
            return
        self._held.clear()
        torch.cuda.empty_cache()
        if mebibytes is not None:
            excess = torch.cuda.mem_get_info()[0] - (mebibytes << 20)
            self._held.append(torch.empty(max(excess, 0), dtype=torch.uint8, device="cuda"))
