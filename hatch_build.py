"""Gives the wheel the requirements that the machine building it can install."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Requirements(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        installable = runpy.run_path(str(root / "config/stack/requirements.py"))["installable"]
        metadata["dependencies"] = installable(root / "requirements.txt")
