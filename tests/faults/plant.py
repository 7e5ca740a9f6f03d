"""plant.py FOLDER

Copies the sources to FOLDER, plants there the faults of the .ini files beside this one, and lists
them in FOLDER/tests/faults/list.inc. Each is switched on by its number (see switch.h), so one build
serves all. A fault has these keys:

    guard    the first that catches it: counts, audit, spot check or selftest; or both, where the
             spot check must catch it as well as the audit
    case     of test_faults.c, with " in place" after it for such a run
    file     under kernels/
    within   text that leads to the place, such as a function's name
    before   text that follows the place, the first after `within`; or
    after    text that precedes it
    insert   the code, which does nothing unless FAULT
"""

import configparser
import json
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
LIBRARY = ["common", "cpu_ref", "host", "include", "kernels"]
COPIED = ["Makefile", "mk", *LIBRARY, "cli", "tests/compute", "tests/faults", "tests/sanitizer.h"]


def read_sources() -> dict[Path, str]:
    tops = [ROOT / name for name in COPIED]
    paths = [path for top in tops for path in [top, *top.rglob("*")] if path.is_file()]
    return {path.relative_to(ROOT): path.read_text() for path in paths if path.suffix != ".pyc"}


def place_of(fault: configparser.SectionProxy, text: str) -> int:
    anchor = fault.get("before") or fault["after"]
    start = text.find(fault["within"])
    found = text.find(anchor, start)
    if start < 0 or found < 0:
        sys.exit(f"{fault['file']} has changed; find a new place for the fault '{fault.name}'")
    return found if "before" in fault else found + len(anchor)


def main(folder: Path) -> None:
    sources = read_sources()
    insertions = []
    rows: list[str] = []
    for table in sorted(HERE.glob("*.ini")):
        faults = configparser.ConfigParser(interpolation=None)
        faults.read(table)
        for name in faults.sections():
            fault = faults[name]
            path = Path("kernels", fault["file"])
            code = fault["insert"].replace("FAULT", f"CRK_FAULT({len(rows) + 1})")
            insertions.append((place_of(fault, sources[path]), path, f" {code} "))
            fields = [table.stem, name, fault["case"], fault["guard"]]
            rows.append("{" + ", ".join(map(json.dumps, fields)) + "},\n")
    for place, path, code in sorted(insertions, reverse=True):
        sources[path] = sources[path][:place] + code + sources[path][place:]
    sources[Path("tests/faults/list.inc")] = "".join(rows)

    for stale in folder.rglob("*.c*"):
        if stale.relative_to(folder) not in sources:
            stale.unlink()
    for path, text in sources.items():
        target = folder / path
        if not target.exists() or target.read_text() != text:  # which spares make a rebuild
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
