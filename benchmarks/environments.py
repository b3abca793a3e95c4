"""Peers that pin other versions run as scripts, each in an environment of its own."""

import pickle
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
BUILD = HERE / "build"


def ask_peer(name, packages, jobs):
    """Run ``peers/<name>.py`` on a list of jobs, and return its list of answers."""
    environment = BUILD / name
    if not environment.exists():
        subprocess.run(["uv", "venv", "-q", environment], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "-p", environment / "bin/python", *packages], check=True
        )
    exchange = environment / "exchange.pickle"
    exchange.write_bytes(pickle.dumps(jobs))
    script = HERE / "peers" / f"{name}.py"
    subprocess.run([environment / "bin/python", script, exchange], check=True, stdout=subprocess.DEVNULL)
    return pickle.loads(exchange.read_bytes())
