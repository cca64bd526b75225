"""Takes the fixtures' archives apart, and packs them again."""

import json
import zipfile

from harness import ROOT

FIXTURES = ROOT / "test/fixtures"
PROGRAM = "models/model.json"


def entries_of(name):
    """A fixture's entries, without their top folder."""
    with zipfile.ZipFile(FIXTURES / name) as archive:
        return {entry.split("/", 1)[1]: archive.read(entry) for entry in archive.namelist()}


def pack(path, entries, folder="model/", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(folder + name, content)
    return path


def with_program(path, name, change):
    """A copy of a fixture, whose program `change` has edited."""
    entries = entries_of(name)
    program = json.loads(entries[PROGRAM])
    change(program)
    return pack(path, entries | {PROGRAM: json.dumps(program)})
