"""Other people's programs and data, installed on first use into the user's cache folder."""

import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

FROM_NPM = [
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/server-memory@2026.8.31",
    "@octokit/webhooks-examples@7.6.1",
]
FROM_PYPI = ["mcp-server-git==2026.10.19", "mcp-server-time==2026.10.19"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wakeful-real"


def _installed(packages, install):
    """A folder for exactly these versions. An install that was cut short is done again."""
    folder = CACHE / sha256(repr([packages, sys.version]).encode()).hexdigest()[:12]
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        install(folder)
        (folder / "complete").touch()
    return folder


@pytest.fixture(scope="session")
def node_modules():
    def install(folder):
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder]
        subprocess.run(["npm", "install", *options, *FROM_NPM], check=True)

    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    return _installed(FROM_NPM, install) / "node_modules"


@pytest.fixture(scope="session")
def python_programs():
    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *FROM_PYPI], check=True)

    return _installed(FROM_PYPI, install) / "bin"
