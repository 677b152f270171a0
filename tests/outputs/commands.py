"""Each command that writes, on the inputs in `given`, with {} for its output."""

import re
from pathlib import Path

from trompe.io.outputs.stamped import PREFIX

SMALL = "--set size=16 --limit 2"
SILHOUETTES = "IN --set recipe=silhouette --set size=32 --limit 2"
FOLDERS = {
    "build": f"build slant {SMALL} --workers 0 --out {{}}",
    "export": "export d --out {}",
    "eval": "eval d --model baseline:sign --out {}",
    "study": "study shapes --key new.key.json --out {}",
    "collect": "collect study.key.json inbox --out {}",
}
FILES = {"preview": f"preview slant {SMALL} --out {{}}.png", "report": "report r --out {}.html"}
COMMANDS = FOLDERS | FILES


def put(name, content=b"mine"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def as_before_records():
    """Makes all in the working folder what 0.2.0 would have left."""
    for record in Path().rglob(".trompe-*"):
        record.with_name(".lock").touch()
        record.unlink()
    stamp = re.compile(rb'<!-- Written by %s\w+ -->|"written_by": "[^"]+",' % PREFIX)
    for path in (*Path().rglob("*.html"), *Path().glob("*.key.json")):
        content = re.sub(rb"Made by trompe \S+", b"Made by trompe 0.2.0.", path.read_bytes())
        path.write_bytes(stamp.sub(b"", content))
