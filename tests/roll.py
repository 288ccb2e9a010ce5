"""Makers of the odd files in a camera roll: sidecars, exports and clips in every container."""

import itertools
import json
import struct
from datetime import UTC, datetime

import av
import numpy as np

from tests.support import CAT, picture
from tools.sample_day import xmp_packet

PORTO = (41.1496, -8.611)

_clips = itertools.count()
_NAMESPACES = {
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}


def xmp(keywords=(), **properties):
    """XMP with properties named like `exif_DateTimeOriginal`."""
    parts = ((*name.split("_"), value) for name, value in properties.items())
    extra = "".join(f'<{ns}:{name} xmlns:{ns}="{_NAMESPACES[ns]}">{value}</{ns}:{name}>' for ns, name, value in parts)
    return xmp_packet(keywords, extra=extra).encode()


def write_sidecar(photo, **properties):
    photo.with_name(f"{photo.name}.xmp").write_bytes(xmp(**properties))


def write_takeout(path, utc, spot=(0, 0), **more):
    seconds = int(datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp())
    path.parent.mkdir(parents=True, exist_ok=True)
    position = {"latitude": spot[0], "longitude": spot[1]}
    path.write_text(json.dumps({"photoTakenTime": {"timestamp": str(seconds)}, "geoData": position, **more}))


def write_video(path, utc=None, *, codec="mpeg4", container=None, seconds=5, options=None, stream_tags=None, **tags):
    """Each call gives other frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = np.array(picture(CAT).resize((160, 120)))
    frame[:32, :32] = np.random.default_rng(next(_clips)).integers(0, 256, (32, 32, 3))
    is_mp4 = path.suffix.lower() in (".mp4", ".mov")
    options = options or ({"movflags": "use_metadata_tags"} if is_mp4 and any("." in name for name in tags) else {})
    with av.open(str(path), "w", format=container, options=options) as file:
        file.metadata.update(tags | ({"creation_time": f"{utc}Z"} if utc else {}))
        stream = file.add_stream(codec, 25)
        context = stream.codec_context
        context.width, context.height, context.gop_size = 160, 120, 12
        stream.metadata.update(stream_tags or {})
        for number in range(25 * seconds):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(frame, number // 5, axis=1), "rgb24")))
        file.mux(stream.encode())
    return path


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def add_to_movie(clip, content):
    """Add a box to the `moov` box, which must be the file's last."""
    data = clip.read_bytes()
    start = data.rindex(b"moov") - 4
    clip.write_bytes(data[:start] + box(b"moov", data[start + 8 :] + content))
    return clip


def photo_at(engine, path):
    """A photo's time and offset, as text."""
    photo = engine.photo(path)
    return f"{photo.taken}{photo.utc_offset or ''}"
