"""The device that Home Assistant is told of for each fixed camera: its topics and its entities."""

import hashlib
import re
from importlib.metadata import version
from typing import Any, NamedTuple

from edge.records import Kind

ROOT = "edgetag/home/cameras"
ALERTING_KINDS: tuple[Kind, ...] = ("animal", "person", "vehicle")
RECOGNISED = "recognised"


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:6]


def availability_topic(device: str) -> str:
    """Return the topic on which one hub, or one lone camera, says whether it is there."""
    return f"{ROOT}/available-{_digest(device)}"


class Camera(NamedTuple):
    device: str  # its id in the catalog
    name: str

    @property
    def id(self) -> str:
        """What stands for it in topics. The digest tells apart two cameras of one name."""
        plain = "_".join(re.findall("[a-z0-9]+", self.name.lower()))[:40]
        return f"{plain or 'camera'}_{_digest(*self)}"

    @property
    def config_topic(self) -> str:
        return f"homeassistant/device/edgetag/{self.id}/config"

    def topic(self, entity: str) -> str:
        return f"{ROOT}/{self.id}/{entity}"

    def configuration(self, available: str, *, has_picture: bool) -> dict[str, Any]:
        def entity(platform: str, key: str, name: str, **more: object) -> tuple[str, dict[str, Any]]:
            topic = {"image_topic" if platform == "image" else "state_topic": self.topic(key)}
            return key, {"platform": platform, "name": name, "unique_id": f"edgetag_{self.id}_{key}", **topic, **more}

        last_visitor = {"value_template": "{{ value_json.name }}", "json_attributes_topic": self.topic("last_visitor")}
        components = dict(
            [
                entity("event", "visit", "Visit", event_types=ALERTING_KINDS),
                entity("event", "visitor", "Visitor", event_types=[RECOGNISED]),
                *(entity("binary_sensor", kind, kind.title(), device_class="occupancy") for kind in ALERTING_KINDS),
                entity("sensor", "last_visitor", "Last visitor", icon="mdi:paw", **last_visitor),
                entity("image", "picture", "Picture", content_type="image/jpeg"),
            ]
        )
        if not has_picture:
            components["picture"] = {"platform": "image"}  # which removes an entity that was there before
        software = {"sw_version": version("edgetag")}
        return {
            "device": {"identifiers": [f"edgetag_{self.id}"], "name": self.name, "model": "Camera", **software},
            "origin": {"name": "edgetag", **software},
            "availability_topic": available,
            "components": components,
        }
