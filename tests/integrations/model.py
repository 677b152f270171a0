"""A stand-in model whose reply depends on every word and pixel that it is sent."""

import base64
import hashlib
import io
import re
from random import Random

from PIL import Image

from tests.evaluation.server import completion


def conversation(request):
    """What a model gets of a request, however a client spells it."""

    def seen(part):
        if part["type"] == "text":
            return part["text"]
        file = base64.b64decode(part["image_url"]["url"].partition(",")[2])
        image = Image.open(io.BytesIO(file))
        return f"{image.mode} {image.size} {hashlib.sha256(image.tobytes()).hexdigest()}"

    return tuple(
        (role, content) if isinstance(content, str) else (role, *map(seen, content))
        for role, content in ((one["role"], one["content"]) for one in request["messages"])
    )


def respond(request, unclear=0.2, cut_off=0.0):
    """An angle or one of the listed names. That share of first replies gives two of them."""
    turns = conversation(request)
    random = Random(repr(turns))
    listed = re.search(r"name only: (.*?)\.", turns[0][-1])
    answers = listed[1].split(", ") if listed else [str(angle) for angle in range(-60, 61)]
    is_follow_up = len(turns[-1]) == 2
    count = 2 if random.random() < unclear and not is_follow_up else 1
    reason = "length" if random.random() < cut_off else "stop"
    body = completion(" or ".join(random.sample(answers[1::2], count)), reason)
    return body | {"id": "1", "object": "chat.completion", "created": 0, "model": "mock"}
