"""Print each visit that a camera or a hub announces on a broker. It needs paho-mqtt, and not edgetag.

edgetag watch picamera --on-change --ha-broker mqtt://user:password@localhost
python examples/mqtt_subscriber.py mqtt://user:password@localhost
"""

import json
import sys
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

broker = urlsplit(sys.argv[1])


def on_connect(client: mqtt.Client, _data: object, _flags: object, reason: object, _properties: object) -> None:
    print(f"Connecting: {reason}", flush=True)
    client.subscribe("edgetag/home/cameras/+/visit")


def on_message(_client: mqtt.Client, _data: object, message: mqtt.MQTTMessage) -> None:
    visit = json.loads(message.payload)
    print(f"{visit['start']}  {visit['camera']}: {', '.join(visit['names'])}", flush=True)


client = mqtt.Client(CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message = on_connect, on_message
if broker.username:
    client.username_pw_set(unquote(broker.username), unquote(broker.password or ""))
client.connect(broker.hostname or "localhost", broker.port or 1883)
client.loop_forever()
