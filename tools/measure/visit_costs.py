"""What watching for visitors costs: processor time, memory and the wait for an alert. Scenes are composed."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import cycle, islice
from os import getpid
from pathlib import Path

import cv2
import numpy as np

from edge import Engine, Settings
from edge.capture.cameras import CameraFrame
from edge.capture.triggers import ChangeTrigger
from edge.home_assistant.cameras import publishing
from edge.media.pixels import jpeg_of, reduced
from edge.objects.zones import Areas
from edge.records import Pixels
from edge.sync.transport import Address, Connection
from edge.tags.image_model import ImageModel
from tools.composing import Scene, Visitor
from tools.datasets import parser_with_data
from tools.measure.camera_baselines import Trial
from tools.measure.memory import megabytes_of
from tools.measure.objects import SUBJECTS, backdrop, subject
from tools.replay import LOOKS_A_SECOND, Replay, looks_at
from tools.rig import HUB_USER, Mosquitto, edgetag, until

FULL_HD = (1920, 1080)
TIMED_LOOKS = 600
FRAMES = 100_000


def _share_of_a_core(look: Callable[[float, Pixels], object], frames: Sequence[Pixels]) -> float:
    """Time looks at frames that are already decoded. They are played forwards and back, so that there is no jump."""
    started = time.process_time()
    for number, frame in enumerate(islice(cycle([*frames, *frames[-2:0:-1]]), TIMED_LOOKS)):
        look(number / LOOKS_A_SECOND, frame)
    return (time.process_time() - started) / TIMED_LOOKS * LOOKS_A_SECOND


def _enlarged(video: Path, until_frame: int) -> list[Pixels]:
    frames = (frame for number, _, frame in looks_at(video) if number < until_frame)
    return [np.asarray(cv2.resize(frame, FULL_HD), np.uint8) for frame in islice(frames, 120)]


def processor(data: Path, settings: Settings) -> None:
    def composed(wind: float) -> list[Pixels]:
        return [frame for _, frame in Scene(backdrop(data), FULL_HD, [], wind=wind).frames(24, LOOKS_A_SECOND)]

    scenes: dict[str, Callable[[], list[Pixels]]] = {
        "still": lambda: composed(0),
        "windy": lambda: composed(0.004),
        "real trees, enlarged": lambda: _enlarged(data / "cameras/fixed-video/waving-trees.mp4", 240),
        "real water, enlarged": lambda: _enlarged(data / "cameras/fixed-video/canoe.mp4", 800),
    }
    for name, load in scenes.items():
        frames, trial, change = load(), Trial(ImageModel(settings)), ChangeTrigger(Areas())
        ours = _share_of_a_core(Replay(settings).look, frames)
        theirs = _share_of_a_core(lambda _, frame, trial=trial: trial.fires(frame), frames)  # type: ignore[misc]
        rule = _share_of_a_core(lambda _, frame, change=change: change.sees_change(reduced(frame)), frames)  # type: ignore[misc]
        print(
            f"{name}: {ours:.1%} of a core; the trial {theirs:.1%} ({ours / theirs:.2f} of it); any change {rule:.1%}"
        )


class _SceneCamera:
    """Films a scene as it happens."""

    look_s = 1 / LOOKS_A_SECOND

    def __init__(self, scene: Scene) -> None:
        self._scene, self.started_s = scene, time.monotonic()

    @contextmanager
    def frame(self) -> Iterator[CameraFrame]:
        pixels = self._scene.frame(time.monotonic() - self.started_s)
        yield CameraFrame(reduced(pixels), lambda: jpeg_of(pixels), lambda: pixels)

    def idle(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def close(self) -> None:
        """Do nothing: it holds nothing."""


def alerts(data: Path, settings: Settings) -> None:
    subjects = [(subject(data, name), kind) for kind, names in SUBJECTS.items() for name in names[:4]]
    visitors = [Visitor(cutout, kind, 0.03, 5 + 12 * at + at / 13) for at, (cutout, kind) in enumerate(subjects)]
    camera, stop, delays = _SceneCamera(Scene(backdrop(data), FULL_HD, visitors)), threading.Event(), []
    with Mosquitto(settings.home / "broker", []) as broker, Engine(settings.overridden(on_change=True)) as engine:
        listener = Connection(Address.parse(broker.url("homeassistant")), ["edgetag/home/cameras/+/visit"])
        watch = threading.Thread(target=lambda: list(engine.watch(lambda: camera, stop=stop)))
        with closing(listener), publishing(settings, broker.url(HUB_USER), "camera"):
            watch.start()
            while (now_s := time.monotonic() - camera.started_s) < visitors[-1].end_s:
                if listener.receive(0.005, 1):
                    delays.append(now_s - max(each.start_s for each in visitors if each.start_s < now_s))
            stop.set()
            watch.join()
    print(
        f"{len(delays)} alerts of {len(visitors)}, from a subject's first pixel: {np.sort(delays).round(2).tolist()} s"
    )


def memory(data: Path, settings: Settings) -> None:
    visitors = [
        Visitor(subject(data, names[0]), kind, 0.03, 3 + 12 * at) for at, (kind, names) in enumerate(SUBJECTS.items())
    ]
    scene, clip = Scene(backdrop(data), FULL_HD, visitors, wind=0.002), settings.home / "clip.mp4"
    video = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"mp4v"), 10, FULL_HD)
    (stills := settings.home / "frames").mkdir()
    for number, (_, frame) in enumerate(scene.frames(40, 10)):
        video.write(frame)
        if number % 2:
            cv2.imwrite(str(stills / f"{number:03}.jpg"), frame)
    video.release()
    home = settings.home / "camera"
    home.mkdir()
    (home / "config.toml").write_text("visit_quiet_s = 3\nha_pictures = true\non_change = true")
    with (
        Mosquitto(settings.home / "broker", []) as broker,
        edgetag(home, "watch", clip, "--on-change", "--json", "--ha-broker", broker.url(HUB_USER)) as watch,
    ):
        until(lambda: watch.log.read_text().count('"change": "end"') >= len(visitors))
        print(f"The command on a 1080p video, with Home Assistant: peak {watch.megabytes('VmHWM'):.0f} MB")
    shutil.copy(home / "config.toml", settings.home)
    command = [sys.executable, "-m", "tools.measure.frames_camera", str(settings.home), str(stills)]
    print("The same frames without a video decoder:", subprocess.check_output(command, text=True).strip())


def flatness(data: Path, settings: Settings) -> None:
    visitors = [Visitor(subject(data, SUBJECTS["animal"][0]), "animal", 0.03, 12)]
    frames = [frame for _, frame in Scene(backdrop(data), (960, 540), visitors, wind=0.002).frames(60, LOOKS_A_SECOND)]
    replay, sizes, visits = Replay(settings), [], 0
    for number, frame in enumerate(islice(cycle(frames), FRAMES), 1):
        replay.look(number / LOOKS_A_SECOND, frame)
        if number % (FRAMES // 10) == 0:
            sizes.append(megabytes_of(getpid(), "VmRSS"))
        visits, replay.visits = visits + len(replay.visits[:-1]), replay.visits[-1:]
    growth = [round(each - sizes[0], 1) for each in sizes]
    print(f"{FRAMES:,} looks with {visits + 1} visits; growth after each tenth, in MB: {growth}")


def main() -> None:
    parts = {part.__name__: part for part in (processor, alerts, memory, flatness)}
    parser = parser_with_data(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as home:
            parts[name](args.data, Settings(Path(home), visit_quiet_s=3))


if __name__ == "__main__":
    main()
