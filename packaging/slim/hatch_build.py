"""Takes the slim distribution's metadata from the full one's, so that the two cannot drift apart."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement


class FromHandrail(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = tomllib.loads(Path(self.root, "handrail.toml").read_text(encoding="utf-8"))["project"]
        for name in ("version", "description", "requires-python", "classifiers", "scripts"):
            metadata[name] = project[name]
        kept = [one for one in project["dependencies"] if Requirement(one).name in self.config["keep"]]
        left_out = [one for one in project["dependencies"] if one not in kept]
        metadata["dependencies"] = kept
        metadata["optional-dependencies"] = project["optional-dependencies"] | {"full": left_out}
