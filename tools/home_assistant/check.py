"""Check the cameras' entities, and the manual's automation, against Home Assistant itself on loopback.

    python3.14 -m venv HA && HA/bin/pip install homeassistant paho-mqtt==2.1.0 aiohasupervisor==0.11.0
    python -m tools.home_assistant.check HA/bin/python

A composed clip with a fox and then a person is watched by a lone camera, and by one that has joined a hub.
"""

import json
import re
import tempfile
import textwrap
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
from PIL import Image

from edge import Settings
from edge.media.stamping import fill_exif
from tools.composing import Scene, Visitor
from tools.datasets import parser_with_data
from tools.measure.objects import backdrop, subject
from tools.rig import HUB_USER, HubProcess, Mosquitto, Process, edgetag, free_port, until

MANUAL = Path(__file__).parents[2] / "docs/home-assistant.md"
FOX = "n02119789"


class HomeAssistant(Process):
    def __init__(self, python: Path, folder: Path, mosquitto: Mosquitto) -> None:
        folder.mkdir()
        [example] = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        (folder / "automations.yaml").write_text(f"-\n{textwrap.indent(example, '  ')}")
        script, login = Path(__file__).with_name("report_states.py"), ("homeassistant", "secret-of-homeassistant")
        super().__init__([python, script, folder, mosquitto.port, free_port(), *login], folder / "log")

    def lines(self, having: str) -> list[dict[str, Any]]:
        lines = (json.loads(line) for line in self.log.read_text().splitlines() if line.startswith("{"))
        return [line for line in lines if having in line]

    def changes(self, entity: str) -> list[dict[str, Any]]:
        return [
            each
            for each in self.lines("entity")
            if each["entity"] == entity and each["state"] not in ("unknown", "unavailable")
        ]


def write_clip(data: Path, path: Path) -> None:
    visitors = [Visitor(subject(data, FOX), "animal", 0.05, 8), Visitor(subject(data, 590), "person", 0.05, 21)]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (1280, 720))
    for _, frame in Scene(backdrop(data), (1280, 720), visitors).frames(33, 10):
        video.write(frame)
    video.release()


def expect(what: str, found: object, wanted: object) -> bool:
    print(f"{'ok' if found == wanted else 'WRONG'}: {what}: {found}", flush=True)
    return found == wanted


def watch_and_check(ha: HomeAssistant, home: Path, clip: Path, *options: str) -> bool:
    name, notified = home.name, len(ha.lines("notification"))
    (home / "config.toml").write_text(f'camera_name = "{name}"\nvisit_quiet_s = 3\nha_pictures = true')
    with edgetag(home, "watch", clip, "--on-change", *options):
        until(lambda: [each["state"] for each in ha.changes(f"binary_sensor.{name}_person")][-2:] == ["on", "off"], 90)
    visits = {each["state"]: each["attributes"]["event_type"] for each in ha.changes(f"event.{name}_visit")}
    return all(
        [
            expect(f"{name}'s visits", list(visits.values()), ["animal", "person"]),
            expect(
                "occupancy by an animal",
                [each["state"] for each in ha.changes(f"binary_sensor.{name}_animal")][-2:],
                ["on", "off"],
            ),
            expect("last visitor", ha.changes(f"sensor.{name}_last_visitor")[-1]["state"], "person"),
            expect("has a picture", ha.changes(f"image.{name}_picture")[-1]["picture_bytes"] > 5000, True),
            expect("notifications of the fox", len(ha.lines("notification")) - notified, 1),
        ]
    )


def phone_is_silent(ha: HomeAssistant, home: Path, data: Path) -> bool:
    notified = len(ha.lines("notification"))
    exif = fill_exif(Image.Exif(), datetime.now(), None, None, "Phone")
    Image.open(data / f"imagenet/images/{FOX}.webp").rotate(3).save(home / "inbox/fox.jpg", exif=exif)
    with edgetag(home, "watch", home / "inbox"):
        until(lambda: any(each["attributes"].get("device") == "phone" for each in ha.changes("event.edgetag_event")))
    return expect("notifications of a phone's fox", len(ha.lines("notification")) - notified, 0)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("python", type=Path, help="the Python that has Home Assistant")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for folder in ("garden", "door", "hub", "phone/inbox"):
            (scratch / folder).mkdir(parents=True)
        (scratch / "hub/config.toml").write_text("ha_pictures = true\nha_names = true")
        write_clip(args.data, clip := scratch / "clip.avi")
        with (
            Mosquitto(scratch / "broker", []) as mosquitto,
            HomeAssistant(args.python, scratch / "ha", mosquitto) as ha,
        ):
            print("Home Assistant", until(lambda: ha.lines("version"))[0]["version"])
            results = [watch_and_check(ha, scratch / "garden", clip, "--ha-broker", mosquitto.url(HUB_USER))]
            with HubProcess(scratch / "hub", "--ha-broker", mosquitto.url(HUB_USER)) as hub:
                for device in ("door", "phone"):
                    hub.pair(Settings(scratch / device), device, None)
                results += [
                    watch_and_check(ha, scratch / "door", clip),
                    phone_is_silent(ha, scratch / "phone", args.data),
                ]
    raise SystemExit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
