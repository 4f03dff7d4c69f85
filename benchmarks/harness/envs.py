"""Environments for the peers, kept apart from the project's own and made once."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

WORK = Path(__file__).resolve().parents[1] / ".work"


def python_env(name: str, *requirements: str) -> Path:
    """The interpreter of a virtual environment that holds these requirements."""
    folder = WORK / name
    python = folder / "bin" / "python"
    if uv := shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv"):
        create = [uv, "venv", "--quiet", "--python", sys.executable, str(folder)]
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", str(python)]
    else:
        create = [sys.executable, "-m", "venv", str(folder)]
        install = [str(python), "-m", "pip", "install", "--quiet"]
    _build(folder, requirements, create, [*install, *requirements])
    return python


def node_env(name: str, *packages: str) -> Path:
    """A `node_modules` folder that holds these packages."""
    folder = WORK / name
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--silent"]
    _build(folder, packages, ["npm", "install", *flags, "--prefix", str(folder), *packages])
    return folder / "node_modules"


def _build(folder: Path, requirements: Sequence[str], *commands: list[str]) -> None:
    """Run the commands in a fresh folder, unless it already holds these requirements."""
    stamp, wanted = folder / "installed.txt", "\n".join(requirements)
    WORK.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"Installing {' '.join(requirements)}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        for command in commands:
            subprocess.run(command, check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
