"""Score the streaming clusterer against two owners' own albums, and time its kernel."""

import time
from datetime import datetime
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from edge.events.stream import RULES, Points, Rules, cluster
from edge.records import DAY_S, to_seconds
from tools.datasets import parser_with_data, rows_of

TIMED_PHOTOS = 2_000_000


def labelled_streams(data: Path) -> dict[str, list[dict[str, str]]]:
    outings = [row for row in rows_of(data / "events/outings/photos.csv") if row["derived_single_outing"] == "1"]
    streams = {"outings": outings, "hikes": rows_of(data / "albums/hikes/photos.csv")}
    return {name: sorted(rows, key=lambda row: row["taken"]) for name, rows in streams.items()}


def points_of(rows: list[dict[str, str]], *, gps: bool = True) -> Points:
    moment = np.array([to_seconds(datetime.fromisoformat(row["taken"])) for row in rows], np.float64)
    lat, lon = (np.array([float(row[axis] if gps and row[axis] else "nan") for row in rows]) for axis in ("lat", "lon"))
    camera = np.unique([row["camera"] for row in rows], return_inverse=True)[1].astype(np.uint8)
    return Points(moment, np.full(len(rows), np.nan), lat, lon, camera)


def score(rows: list[dict[str, str]], *, gps: bool = True, rules: Rules = RULES) -> float:
    return float(adjusted_rand_score([row["event"] for row in rows], cluster(points_of(rows, gps=gps), rules).labels))


def in_years(rows: list[dict[str, str]], parity: int) -> list[dict[str, str]]:
    return [row for row in rows if int(row["taken"][:4]) % 2 == parity]


def main() -> None:
    streams = labelled_streams(parser_with_data(__doc__).parse_args().data)
    print("ARI      all    odd years (tuned on)   even years all, without GPS")
    for name, rows in streams.items():
        even, odd = in_years(rows, 0), in_years(rows, 1)
        print(f"{name:8} {score(rows):.3f}  {score(odd):<22.3f} {score(even):<10.3f} {score(rows, gps=False):.3f}")

    real = points_of(streams["outings"])
    gaps = np.resize(np.diff(real.moment, prepend=0), TIMED_PHOTOS).clip(max=DAY_S)
    again = np.arange(TIMED_PHOTOS) % len(real.moment)
    long = Points(np.cumsum(gaps), real.utc[again], real.lat[again], real.lon[again], real.camera[again])
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        cluster(long)
        seconds.append(time.perf_counter() - start)
    print(f"Kernel: {TIMED_PHOTOS / np.median(seconds) / 1e6:.1f} million photos a second")


if __name__ == "__main__":
    main()
