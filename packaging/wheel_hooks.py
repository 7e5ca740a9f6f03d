"""Hatchling's hooks: the version comes from the C header and the library from make."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


class HeaderVersion(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        header = Path(self.root, "include", "cryokern.h").read_text(encoding="utf-8")
        metadata["version"] = ".".join(re.findall(r"#define CRK_VERSION_\w+ (\d+)", header))


class BundledLibrary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jobs = len(os.sched_getaffinity(0))
        made = subprocess.run(["make", f"-j{jobs}", "python-library"], cwd=self.root, check=False)
        if made.returncode != 0:
            raise SystemExit(
                "The C library did not build; the compiler's message is above. On Debian or "
                "Ubuntu it needs: apt-get install build-essential libfftw3-dev librandom123-dev "
                "libtiff-dev zlib1g-dev"
            )
        # The library is loaded with ctypes, so the wheel depends on the machine but not on Python.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
