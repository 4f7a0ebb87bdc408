"""Imports of optional dependencies, with the command that installs a missing one."""

from importlib import import_module
from typing import Any
lazy import json
lazy from importlib.metadata import distributions
lazy from pathlib import Path

DISTRIBUTION = "nx-sbm-multi"


def require(module: str, extra: str) -> Any:
    """Import `module`, which the `extra` of this project provides."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}: {_how_to_install(extra)}"
        ) from error


def _how_to_install(extra: str) -> str:
    """Name the place that the package was installed from, since no index has it."""

    for installed in distributions(name=DISTRIBUTION):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        url = origin.get("url", "")
        if vcs := origin.get("vcs_info", {}).get("vcs"):
            return f'run pip install "{DISTRIBUTION}[{extra}] @ {vcs}+{url}"'
        if url.startswith("file:"):
            editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
            path = Path.from_uri(url)
            return f'run pip install {editable}"{path}[{extra}]"'
    return f'in your clone of nx_sbm_multi, run pip install ".[{extra}]"'
