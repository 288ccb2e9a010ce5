"""Run Home Assistant with its MQTT integration and an automation, and print each change of state as a line of JSON.

    PYTHON tools/home_assistant/report_states.py FOLDER BROKER_PORT WEB_PORT USER PASSWORD

PYTHON has Home Assistant installed, and FOLDER has an automations.yaml. `check.py` runs this.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml


def say(**fields: object) -> None:
    print(json.dumps(fields, default=str) + "\n", end="", flush=True)  # in one piece, since threads say things too


async def run(folder: Path, port: int, web_port: int, user: str, password: str) -> None:
    (folder / "configuration.yaml").write_text("{}")
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    await async_process_ha_core_config(hass, {})
    await async_setup_component(hass, "homeassistant", {})
    await async_setup_component(hass, "http", {"http": {"server_host": "127.0.0.1", "server_port": web_port}})
    hass.services.async_register("notify", "notify", lambda call: say(notification=call.data["message"]))

    async def report(event: Any) -> None:
        if state := event.data["new_state"]:
            picture = hass.data["image"].get_entity(state.entity_id) if state.domain == "image" else None
            size = len(await picture.async_image() or b"") if picture else None
            say(entity=state.entity_id, state=state.state, attributes=dict(state.attributes), picture_bytes=size)

    hass.bus.async_listen("state_changed", report)
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain="mqtt",
            title="broker",
            source="user",
            version=1,
            minor_version=2,
            data={"broker": "127.0.0.1", "port": port, "username": user, "password": password},
            options={},
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
    )
    await async_setup_component(hass, "automation", {"automation": load_yaml(folder / "automations.yaml")})
    await hass.async_start()
    say(version=core.__version__)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(run(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:]))
