"""Small copies of images, for the gallery's tiles."""

import cv2
import numpy as np


def thumbnail(png: bytes, width: int) -> bytes | None:
    """A JPEG of this width, or None if the image is no wider than that."""
    full = int.from_bytes(png[16:20])
    if full <= width:
        return None
    pixels = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_ANYCOLOR))
    small = cv2.resize(pixels, None, fx=width / full, fy=width / full, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
