"""A chat completions endpoint on loopback, which can be slow and can misbehave."""

import base64
import contextlib
import io
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from trompe.evaluation.pictures import digit_picture


@cache
def digits(size):
    return {digit_picture(digit, size).open().tobytes(): digit for digit in "0123456789"}


def images_in(request):
    parts = [part for m in request["messages"] if m["role"] == "user" for part in m["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def completion(text, finish_reason="stop"):
    message = {"role": "assistant", "content": text}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


class Server(ThreadingHTTPServer):
    """`behave` turns a request into a reply's text, a status, a body, "hang up" or "garble".

    `refuse` sees every request first, and turns it into the message of a 400, or into None.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.behave = lambda request: "30"
        self.refuse = lambda request: None
        self.reads_digits = True
        self.kept = self.noticed = slice(None)
        """The images of a check that reach the model, and those of them that it looks at."""
        self.counts_tokens = False
        self.retry_after = None
        self.requests, self.checks, self.refused = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        if self.reads_digits and "digit" in request["messages"][-1]["content"][-1]["text"]:
            self.checks.append(request)
            images = images_in(request)[self.kept]
            seen = (digits(image.size).get(image.tobytes()) for image in images[self.noticed])
            digit = next(filter(None, seen), "I see no digit.")
            usage = {"usage": {"prompt_tokens": 50 + 100 * len(images)}}
            return completion(digit) | usage if self.counts_tokens else digit
        self.requests.append(request)
        return self.behave(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):  # a killed client
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request["authorization"] = self.headers["Authorization"]
        refusal = self.server.refuse(request)
        said, status = 400 if refusal else self.server.answer(request), 200
        body = completion(said) if isinstance(said, str) else said
        if isinstance(said, int):
            status, body = said, {"error": {"message": f"45 cats {request['authorization']}"}}
        if refusal:
            self.server.refused.append(request)
            body = {"error": {"message": refusal, "type": "invalid_request_error"}}
        content = json.dumps(body).encode()[: -9 if said == "garble" else None]
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "1")
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.close_connection = said == "hang up"
        self.wfile.write(content[:20] if self.close_connection else content)

    def log_message(self, *_):
        pass
