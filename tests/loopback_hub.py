"""A small Hugging Face Hub on loopback, for the real clients to talk to.

    with LoopbackHub(tmp_path) as hub:
        hub.fail("commit", status=504, lands=True)
        subprocess.run(["trompe", "push", ...], env=hub.env)
        hub.files("lab/perception", "v1.0.0")

The clients read their endpoint when they are imported, so run them in a process with `env`.
A repo answers as a dataset and, for reading, as a model.
"""

import base64
import hashlib
import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

WRITER, READER = "hf_writer", "hf_reader"

REPO = r"(?P<name>[^/]+/[^/]+)"
ROUTES = {
    "create": "POST /api/repos/create",
    "validate": "POST /api/validate-yaml",
    "info": f"GET /api/(?:datasets|models)/{REPO}(?:/revision/(?P<revision>[^/]+))?",
    "tree": f"GET /api/(?:datasets|models)/{REPO}/tree/(?P<revision>[^/]+)/?(?P<path>.*)",
    "paths": f"POST /api/datasets/{REPO}/paths-info/(?P<revision>[^/]+)",
    "log": f"GET /api/datasets/{REPO}/commits/(?P<revision>[^/]+)",
    "download": f"(?:GET|HEAD) (?:/datasets)?/{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
    "preupload": f"POST /api/datasets/{REPO}/preupload/(?P<revision>[^/]+)",
    "batch": rf"POST /datasets/{REPO}\.git/info/lfs/objects/batch",
    "upload": "PUT /storage/(?P<path>.+)",
    "commit": f"POST /api/datasets/{REPO}/commit/(?P<revision>[^/]+)",
    "tag": f"POST /api/datasets/{REPO}/tag/(?P<revision>[^/]+)",
}
WRITES = {"create", "preupload", "batch", "commit", "tag"}


class Refusal(Exception):
    def __init__(self, status, message, code=""):
        self.reply = status, {"error": message}, {"X-Error-Code": code}


@dataclass
class Commit:
    id: str
    title: str
    files: dict[str, bytes]


@dataclass
class Repo:
    private: bool
    commits: list[Commit] = field(default_factory=list)
    tags: dict[str, Commit] = field(default_factory=dict)
    ignored: str | None = None
    """A pattern of paths, as if from a .gitignore."""

    def at(self, revision):
        known = {None: self.commits[-1], "main": self.commits[-1], **self.tags}
        known |= {commit.id: commit for commit in self.commits}
        if revision not in known:
            raise Refusal(404, "No such revision", "RevisionNotFound")
        return known[revision]

    def commit(self, title, changes):
        """`changes` maps paths to their content, or to None to delete them."""
        files = (self.commits[-1].files if self.commits else {}) | changes
        files = {path: content for path, content in files.items() if content is not None}
        self.commits.append(Commit(os.urandom(20).hex(), title, files))
        return self.commits[-1]


@dataclass
class Fault:
    route: str
    status: int | None = None
    """Answered in place of the real reply."""
    headers: dict[str, str] = field(default_factory=dict)
    lands: bool = False
    """Whether the request takes effect all the same."""
    hangs: bool = False
    first: Callable[[], object] | None = None
    """Runs while the client waits."""
    after: int = 0
    """Requests to let pass."""
    times: int = 1


class LoopbackHub:
    def __init__(self, scratch):
        self.repos: dict[str, Repo] = {}
        self.requests: list[tuple[str, str | None]] = []
        """The route of each, and the file if it names one."""
        self.bytes_sent = 0
        """Of Parquet files."""
        self.faults: list[Fault] = []
        self._storage: dict[str, bytes] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        theirs = re.compile(r"HF_|HUGGING_?FACE|.*_PROXY$", re.IGNORECASE)
        self.env = {key: value for key, value in os.environ.items() if not theirs.match(key)} | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(scratch / "hf_home"),
            "HF_TOKEN": WRITER,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, name, files, private=True):
        self.repos[name] = Repo(private)
        self.repos[name].commit("initial commit", {".gitattributes": b"*.parquet lfs\n", **files})
        return self.repos[name]

    def files(self, name, revision=None):
        return self.repos[name].at(revision).files

    def fail(self, route, **how):
        """Takes the fields of `Fault`. Faults of one route strike in the order given."""
        self.faults.append(Fault(route, **how))

    def count(self, route):
        return sum(route == taken for taken, _ in self.requests)

    def answer(self, request, body):
        line = f"{request.command} {urlsplit(request.path).path}"
        matches = ((route, re.fullmatch(pattern, line)) for route, pattern in ROUTES.items())
        route, match = next((found for found in matches if found[1]), (None, None))
        if not match:
            return 404, {"error": f"No route for {line}"}, {}
        parts = {key: value and unquote(value) for key, value in match.groupdict().items()}
        with self._lock:
            self.requests.append((route, parts.get("path")))
            fault = self._due(route)
        if fault.first:
            fault.first()
        reply = None
        if fault.lands or not (fault.status or fault.hangs):
            with self._lock:
                reply = self._serve(route, request, body, **parts)
        if fault.hangs:
            self._closing.wait()
            return 504, b"", {}
        return (fault.status, b"<html>Trouble</html>", fault.headers) if fault.status else reply

    def _due(self, route):
        fault = next((f for f in self.faults if f.route == route and f.times), None)
        if fault and fault.after:
            fault.after -= 1
        elif fault:
            fault.times -= 1
            return fault
        return Fault(route)

    def _serve(self, route, request, body, name=None, revision=None, path=None):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        repo = self.repos.get(name)
        try:
            if token not in ("", WRITER, READER):
                raise Refusal(401, "Invalid credentials in Authorization header")
            if name and (not repo or (repo.private and not token)):
                raise Refusal(404 if token else 401, "Repository not found", "RepoNotFound")
            if route in WRITES and token != WRITER:
                raise Refusal(403, "You have read access only")
            call = _Call(request, body, name, repo, repo and repo.at(revision), path)
            reply = getattr(self, f"_{route}")(call)
        except Refusal as refusal:
            return refusal.reply
        return reply if isinstance(reply, tuple) else (200, reply, {})

    def _create(self, call):
        asked = json.loads(call.body)
        name = f"{asked['organization']}/{asked['name']}"
        reply = {"url": f"{self.url}/datasets/{name}"}
        if name in self.repos:
            return 409, reply, {}
        self.add(name, {}, private=asked.get("visibility") == "private")
        return reply

    def _validate(self, call):
        return {}

    def _info(self, call):
        siblings = [{"rfilename": path} for path in call.at.files]
        return {"id": call.name, "sha": call.at.id, "private": call.repo.private} | {
            "siblings": siblings
        }

    def _tree(self, call):
        deep = parse_qs(urlsplit(call.request.path).query)["recursive"][0].lower() == "true"
        under = f"{call.path}/" if call.path else ""
        entries = [entry for entry in _entries(call.at) if entry["path"].startswith(under)]
        if not entries:
            raise Refusal(404, "No such folder", "EntryNotFound")
        return [entry for entry in entries if deep or "/" not in entry["path"][len(under) :]]

    def _paths(self, call):
        asked = parse_qs(call.body.decode())["paths"]
        return [entry for entry in _entries(call.at) if entry["path"] in asked]

    def _log(self, call):
        rest = {"authors": [], "date": "2026-01-01T00:00:00.000Z", "message": ""}
        return [{"id": c.id, "title": c.title, **rest} for c in reversed(call.repo.commits)]

    def _download(self, call):
        if call.path not in call.at.files:
            raise Refusal(404, "No such file", "EntryNotFound")
        content = call.at.files[call.path]
        headers = {"X-Repo-Commit": call.at.id, "ETag": f'"{_sha256(content)}"'}
        status = 200
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", call.request.headers.get("Range", "")):
            start = int(span[1])
            part = content[start : int(span[2] or len(content)) + 1]
            headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
            status, content = 206, part
        if call.request.command == "GET" and call.path.endswith(".parquet"):
            self.bytes_sent += len(content)
        return status, content, headers

    def _preupload(self, call):
        asked = json.loads(call.body)
        pattern = None if asked.get("gitIgnore") else call.repo.ignored

        def mode(path):
            ignored = bool(pattern and re.search(pattern, path))
            way = "lfs" if _is_large(path) else "regular"
            return {"path": path, "uploadMode": way, "shouldIgnore": ignored}

        return {"files": [mode(file["path"]) for file in asked["files"]]}

    def _batch(self, call):
        objects = json.loads(call.body)["objects"]
        for entry in objects:
            if entry["oid"] not in self._storage:
                entry["actions"] = {"upload": {"href": f"{self.url}/storage/{entry['oid']}"}}
        return {"objects": objects}

    def _upload(self, call):
        if _sha256(call.body) != call.path:
            raise Refusal(400, "The content doesn't match its digest")
        self._storage[call.path] = call.body
        return {}

    def _commit(self, call):
        header, *lines = map(json.loads, call.body.splitlines())
        if header["value"].get("parentCommit", call.at.id) != call.at.id:
            raise Refusal(412, "A commit has happened since")
        changes = {}
        for kind, value in ((line["key"], line["value"]) for line in lines):
            if kind == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile" and value["oid"] in self._storage:
                changes[value["path"]] = self._storage[value["oid"]]
            elif kind == "deletedFile" and value["path"] in call.at.files:
                changes[value["path"]] = None
            else:
                raise Refusal(400, f"Can't apply {kind} to {value['path']}")
        id = call.repo.commit(header["value"]["summary"], changes).id
        return {"commitOid": id, "commitUrl": f"{self.url}/datasets/{call.name}/commit/{id}"}

    def _tag(self, call):
        tag = json.loads(call.body)["tag"]
        if tag in call.repo.tags:
            raise Refusal(409, "The tag exists")
        call.repo.tags[tag] = call.at
        return {}


@dataclass
class _Call:
    request: BaseHTTPRequestHandler
    body: bytes
    name: str | None
    repo: Repo | None
    at: Commit | None
    path: str | None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client gave up, or was killed
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content, headers = self.server.hub.answer(self, body)
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
            headers = {"Content-Type": "application/json", **headers}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


def _entries(commit):
    folders = {path[: cut.start()] for path in commit.files for cut in re.finditer("/", path)}
    for path in sorted(folders):
        yield {"type": "directory", "path": path, "oid": "0" * 40}
    for path, content in sorted(commit.files.items()):
        size, sha256 = len(content), _sha256(content)
        large = {"size": size, "oid": sha256, "pointerSize": 130} if _is_large(path) else None
        yield {"type": "file", "path": path, "size": size, "oid": sha256[:40], "lfs": large}


def _is_large(path):
    return path.endswith((".parquet", ".png"))


@lru_cache(maxsize=1000)
def _sha256(content):
    return hashlib.sha256(content).hexdigest()
