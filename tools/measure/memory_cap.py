"""Run a new camera for an hour of 1080p video in a cgroup of 256 MB, with a hub and Home Assistant's broker.

The video is composed: three subjects cross a windy backdrop, over and over. It is played at its own speed. This needs
the right to make a cgroup within this process's own.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from edge import Engine, Settings
from edge.settings import DEFAULT_MODEL
from edge.vision.packs import find_pack
from tools.clips import FPS, write_clip
from tools.composing import Scene, Visitor
from tools.datasets import parser_with_data
from tools.measure.objects import SUBJECTS, backdrop, subject
from tools.rig import HUB_USER, HubProcess, Mosquitto, Process

LOOP_S, VISITOR_EVERY_S = 60, 20
CONFIG = "on_change = true\nvisit_quiet_s = 5\nha_pictures = true\nposition = [51.5, -0.12]\n"


def _write_video(data: Path, path: Path, minutes: int) -> int:
    """Write the video, and return how many visits it shows."""
    visitors = [
        Visitor(subject(data, names[0]), kind, 0.03, 3 + VISITOR_EVERY_S * at)
        for at, (kind, names) in enumerate(SUBJECTS.items())
    ]
    frames = (frame for _, frame in Scene(backdrop(data), (1920, 1080), visitors, wind=0.002).frames(LOOP_S, FPS))
    coding = "libx264", {"preset": "ultrafast", "b": "4M", "g": str(2 * FPS)}
    loop = write_clip(path.with_name("loop.mp4"), frames, coding=coding)
    with av.open(str(path), "w") as output:
        for minute in range(minutes):
            with av.open(str(loop)) as source:
                original = source.streams.video[0]
                stream = output.streams.video[0] if minute else output.add_stream_from_template(original)
                for packet in source.demux(original):
                    if packet.pts is not None and packet.dts is not None and packet.time_base:
                        shift = round(minute * LOOP_S / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)
    return minutes * len(visitors)


@contextmanager
def _cgroup(megabytes: int) -> Iterator[Path]:
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    is_version_1 = "memory" in own
    parent = f"/sys/fs/cgroup/memory{own['memory']}" if is_version_1 else f"/sys/fs/cgroup{own['']}"
    (group := Path(parent, f"edgetag-{os.getpid()}")).mkdir()
    try:
        (group / ("memory.limit_in_bytes" if is_version_1 else "memory.max")).write_text(str(megabytes * 10**6))
        yield group
    finally:
        group.rmdir()


def run(data: Path, scratch: Path, minutes: int, megabytes: int) -> None:
    home, video, models = scratch / "camera", scratch / "video.mp4", scratch / "models"
    shown = _write_video(data, video, minutes)
    # Only the pack, so that the time zone map is built under the cap too.
    shutil.copytree(find_pack(Settings().models, DEFAULT_MODEL).folder, models / DEFAULT_MODEL)
    with Mosquitto(scratch / "broker", []) as broker, HubProcess(scratch / "hub") as hub, _cgroup(megabytes) as group:
        hub.pair(Settings(home), "garden", None)
        (home / "config.toml").write_text(f'{CONFIG}ha_broker = "{broker.url(HUB_USER)}"')
        enter = "sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group, "env", f"EDGETAG_MODELS={models}"
        command = [*enter, sys.executable, "-m", "edge", "--home", home, "watch", video, "--json"]
        with Process(command, scratch / "camera.log") as camera:
            started, resident, peak = time.monotonic(), list[float](), 0.0
            while camera.is_running():
                resident.append(camera.megabytes("VmRSS"))
                peak, cpu_s = camera.megabytes("VmHWM"), camera.cpu_s()
                time.sleep(5)
            status, lasted_s = camera.stop(), time.monotonic() - started
        with Engine(hub.home) as on_hub:
            visits = len(on_hub.events())
    tenths = [round(resident[len(resident) * tenth // 10]) for tenth in range(1, 10)]
    print(f"Under {megabytes} MB, it ended with status {status} after {lasted_s / 60:.1f} of {minutes} minutes.")
    print(f"Resident at each tenth: {tenths} MB; peak {peak:.0f} MB; {cpu_s / lasted_s:.0%} of a core.")
    print(f"The hub has {visits} visits of {shown}.")


if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--megabytes", type=int, default=256)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(args.data, Path(folder), args.minutes, args.megabytes)
