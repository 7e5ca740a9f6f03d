"""scripts/install-packages.sh, with stand-ins for the system's programs alone on PATH."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "install-packages.sh"
INSTALL = "apt-get install -y --no-install-recommends absent removed"
DPKG_QUERY = "case $4 in present) echo installed ;; removed) echo config-files ;; *) exit 1 ;; esac"


def install(folder, *packages, **programs):
    for name in "sh", "grep", "cat", "env":
        (folder / name).symlink_to(shutil.which(name))
    debian = {"dpkg-query": DPKG_QUERY, "apt-get": 'echo "ran apt-get $*"'}
    for name, body in (debian | programs).items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return subprocess.run(
        [SCRIPT, *packages],
        env={"PATH": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def test_nothing_happens_when_nothing_is_missing(tmp_path):
    result = install(tmp_path, "present", id="echo 0")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    "programs", [{"id": "echo 0"}, {"id": "echo 1000", "sudo": '[ "$1" = -n ] || exec "$@"'}]
)
def test_only_the_missing_packages_are_named_and_installed(tmp_path, programs):
    result = install(tmp_path, "absent", "present", "removed", **programs)
    assert result.returncode == 0
    lines = ["Missing packages: absent removed", "ran apt-get update", f"ran {INSTALL}"]
    assert result.stdout.splitlines() == lines


@pytest.mark.parametrize("programs", [{}, {"sudo": "exit 1"}])
def test_without_the_right_it_prints_the_command(tmp_path, programs):
    result = install(tmp_path, "absent", "present", "removed", id="echo 1000", **programs)
    assert result.returncode == 1
    assert "ran" not in result.stdout
    assert f"sudo sh -c 'apt-get update; {INSTALL}'" in result.stderr


def test_a_failed_installation_fails(tmp_path):
    assert install(tmp_path, "absent", id="echo 0", **{"apt-get": "exit 100"}).returncode == 100
