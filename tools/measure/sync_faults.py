"""Three devices watch and sync while they, the hub and the broker are killed, and the network partitioned.

The photos are generated, with made-up times and places. At the end the hub is compared with one catalog that scanned
them all.
"""

import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path

from edge import Engine, Settings
from edge.sync.device import Syncer
from edge.sync.status import peer_statuses
from tools.relay import HOST, Relay
from tools.rig import HUB_USER, HubProcess, Mosquitto, Process, edgetag, free_port, until
from tools.sample_day import DAY, exif_for, sample_picture

DEVICES = ("a", "b", "c")
SHARED_SHARE = 0.03  # of the photos are on two devices
PARTITION_EVERY = 5  # kills
OUTAGE_SHARE = 0.3  # of them arrive while the hub is down


def write_photos(folder: Path, count: int, rng: random.Random) -> list[tuple[Path, set[str]]]:
    """Each with the devices that will have it."""
    folder.mkdir()
    pictures = [sample_picture(name).resize((160, 120)) for _, _, names in DAY for name in names]
    taken, spot, photos = datetime(2024, 1, 1, 9), DAY[0][1], []
    for number in range(count):
        gap_s = rng.lognormvariate(5, 2)
        taken += timedelta(seconds=int(gap_s))
        spot = rng.choice(DAY)[1] if gap_s > 7200 else spot
        device, picture = rng.choice(DEVICES), rng.choice(pictures).copy()
        picture.paste((number % 16 * 16, number // 16 % 16 * 16, number // 256 % 16 * 16), (0, 0, 16, 16))
        path = folder / f"{number}.jpg"
        picture.save(path, exif=exif_for(taken, None if device == "c" else spot, camera=device))
        photos.append((path, {device, rng.choice(DEVICES)} if rng.random() < SHARED_SHARE else {device}))
    return photos


def _differences(hub: Engine, whole: Engine, removed: list[str]) -> list[str]:
    whole.remove_photos(*removed)
    have, want = (
        Counter((photo.id, photo.taken, photo.lat, photo.tags, end.thumbnail(photo.id)) for photo in end.photos())
        for end in (hub, whole)
    )
    found = {"lost or changed": (want - have).total(), "extra or doubled": (have - want).total()}
    found["events that differ"] = len(set(hub.events()) ^ set(whole.events()))
    found["rejected messages"] = sum(peer.rejected for peer in peer_statuses(hub.settings))
    return [f"{count} {what}" for what, count in found.items() if count]


def run(scratch: Path, count: int, rounds: int, seed: int, *, use_mosquitto: bool) -> tuple[list[str], dict[str, int]]:
    """Returns what differs, and counts of what was done."""
    rng, counts = random.Random(seed), Counter[str]()
    photos = write_photos(scratch / "all", count, rng)
    rng.shuffle(photos)
    settings = {name: Settings(scratch / name) for name in DEVICES}

    def deliver(number: int) -> None:
        for path, owners in (photos.pop() for _ in range(min(number, len(photos)))):
            for name in owners:
                shutil.copy(path, scratch / f"{name}-photos")

    with ExitStack() as stack:
        mosquitto = stack.enter_context(Mosquitto(scratch / "broker", DEVICES)) if use_mosquitto else None
        (scratch / "hub").mkdir(mode=0o700)
        (scratch / "hub/config.toml").write_text(f"originals_port = {(originals_port := free_port())}")
        hub = stack.enter_context(
            HubProcess(scratch / "hub", *(["--broker", mosquitto.url(HUB_USER)] if mosquitto else []))
        )
        victims: dict[str, list[Process]] = {"hub": [hub], "device": []}
        if mosquitto:
            victims["broker"] = [mosquitto]
        relay = stack.enter_context(closing(Relay([mosquitto.port if mosquitto else hub.mqtt_port, originals_port])))
        for name in DEVICES:
            (scratch / f"{name}-photos").mkdir()
            hub.pair(settings[name], name, mosquitto)
            broker = mosquitto.url(name) if mosquitto else f"mqtts://127.0.0.1:{hub.mqtt_port}"
            (scratch / name / "config.toml").write_text(f'broker = "{broker.replace("127.0.0.1", HOST)}"')
            victims["device"].append(stack.enter_context(edgetag(scratch / name, "watch", scratch / f"{name}-photos")))
        devices = [stack.enter_context(Engine(each)) for each in settings.values()]
        on_hub = stack.enter_context(Engine(hub.home))

        def wait_until_catalogued() -> None:
            wanted = [len(list((scratch / f"{name}-photos").iterdir())) for name in DEVICES]
            until(lambda: [device.status().photos for device in devices] == wanted, 600, 0.2)

        for at in range(rounds):
            before = on_hub.status().photos
            if at == rounds // 3:
                hub.kill()
                deliver(round(count * OUTAGE_SHARE))
                wait_until_catalogued()
                counts["photos waiting after the outage"] = sum(
                    peer_statuses(each)[0].backlog for each in settings.values()
                )
                hub.start()
            else:
                deliver(
                    -(-len(photos) // (rounds - at)) if at > rounds // 3 else round(count * (1 - OUTAGE_SHARE) / rounds)
                )
            if at % PARTITION_EVERY == 1 and at != rounds // 3:
                relay.partition_for(rng.uniform(0.5, 2.5))
                counts["partitions"] += 1
            # Each kill comes while photos are flowing, a random moment after the hub has taken one in.
            until(lambda: on_hub.status().photos > before, 120)  # noqa: B023
            time.sleep(rng.uniform(0, 0.2))
            kind = list(victims)[at % len(victims)]
            victim = rng.choice(victims[kind])
            victim.kill()
            time.sleep(rng.uniform(0, 0.5))
            victim.start()
            counts[f"{kind} kills"] += 1

        wait_until_catalogued()
        for watcher in victims["device"]:
            watcher.kill()
        elsewhere = {photo.id for device in devices[1:] for photo in device.photos()}
        removed = [photo.id for photo in devices[0].photos() if photo.id not in elsewhere][::20]
        devices[0].remove_photos(*removed)
        for each in settings.values():
            with closing(Syncer(each)) as syncer:
                syncer.sync(60)
        whole = stack.enter_context(Engine(scratch / "whole"))
        whole.scan(scratch / "all")
        differences = _differences(on_hub, whole, removed)
        counts.update({"photos": on_hub.status().photos, "removed": len(removed), "events": on_hub.status().events})
    crashed = [log.name for log in scratch.glob("*.log") if b"Traceback" in log.read_bytes()]
    return differences + [f"a traceback in {name}" for name in crashed], dict(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for use_mosquitto in (False, True):
        with tempfile.TemporaryDirectory() as scratch:
            differences, counts = run(Path(scratch), args.photos, args.kills, args.seed, use_mosquitto=use_mosquitto)
        print("Mosquitto:" if use_mosquitto else "Embedded broker:", counts, differences or "no difference", flush=True)


if __name__ == "__main__":
    main()
