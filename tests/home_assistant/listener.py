"""A subscriber that stands in for Home Assistant."""

import json

from edge.sync.transport import Address, Connection


class Listener:
    def __init__(self, mosquitto):
        self.link = Connection(Address.parse(mosquitto.url("homeassistant")), ["homeassistant/#", "edgetag/#"])
        self._heard = []

    def close(self):
        self.link.close()

    def heard(self, topic=None):
        self._heard += self.link.receive(0.01, 1000)
        return [each.payload for each in self._heard if topic in (None, each.topic)]

    def json(self, topic):
        return [json.loads(payload) for payload in self.heard(topic)]

    def of_cameras(self, entity):
        """List what any camera's entity, or its discovery, has been sent."""
        self.heard()
        topics = ("edgetag/home/cameras/", "homeassistant/device/edgetag/")
        return [
            each.payload
            for each in self._heard
            if each.topic.startswith(topics) and each.topic.split("/")[4:] == [entity]
        ]
