"""What Home Assistant is told: the entities, and how much of an event these public topics may carry."""

from importlib.metadata import version
from typing import Any

from edge.events.labels.built_in import LABELS
from edge.library import EventOutline
from edge.records import Photo
from edge.settings import Settings
from edge.vision.vocabulary import words

CONFIG_TOPIC = "homeassistant/device/edgetag/config"
AVAILABLE, EVENTS, CURRENT, TAGS, COVER = (
    f"edgetag/home/{name}" for name in ("available", "events", "current", "tags", "cover")
)
EVENT_TYPES = ("new", "update", "end")
MAX_STATE_CHARS = 255  # Home Assistant's limit


def configuration() -> dict[str, Any]:
    def sensor(topic: str) -> dict[str, str]:
        template = "{{ value_json.state }}"
        return {"platform": "sensor", "state_topic": topic, "value_template": template, "json_attributes_topic": topic}

    components: dict[str, dict[str, Any]] = {
        "event": {"platform": "event", "name": "Event", "state_topic": EVENTS, "event_types": EVENT_TYPES},
        "current_event": sensor(CURRENT) | {"name": "Current event", "icon": "mdi:calendar-star"},
        "latest_tags": sensor(TAGS) | {"name": "Latest tags", "icon": "mdi:tag-multiple"},
        "cover": {"platform": "image", "name": "Cover", "image_topic": COVER, "content_type": "image/jpeg"},
    }
    return {
        "device": {"identifiers": ["edgetag"], "name": "edgetag", "model": "Hub", "sw_version": version("edgetag")},
        "origin": {"name": "edgetag", "sw_version": version("edgetag")},
        "availability_topic": AVAILABLE,
        "components": {name: component | {"unique_id": f"edgetag_{name}"} for name, component in components.items()},
    }


def public_tags(photo: Photo, settings: Settings) -> list[str]:
    """List the tags of a photo that Home Assistant may be told. A keyword or a tag of someone's own is often a name."""
    return [tag.name for tag in photo.tags if settings.ha_names or tag.source == "model" or tag.name in words()]


def public_event(outline: EventOutline, latest: Photo, settings: Settings) -> dict[str, Any]:
    """Return what Home Assistant may be told of an event.

    Its people are left out, since the broker retains some of this.
    """
    event = outline.event
    label = event.label if settings.ha_names or event.label in LABELS else None
    shown: dict[str, Any] = {"id": event.id, "start": event.start.isoformat(), "end": event.end.isoformat()}
    shown |= {"label": label, "photos": outline.photo_count, "tags": public_tags(latest, settings)}
    if settings.ha_names:
        shown |= {"title": outline.plain_title, "place": event.place, "device": latest.device}
    if settings.ha_coordinates:
        shown |= {"latitude": latest.lat, "longitude": latest.lon}
    return shown


def current_state(event: dict[str, Any] | None) -> dict[str, Any]:
    return {"state": event.get("title") or event["label"] or "Photos"} | event if event else {"state": "idle"}


def tags_state(tags: list[str]) -> dict[str, Any]:
    return {"state": ", ".join(tags)[:MAX_STATE_CHARS] or "no tags", "tags": tags}
