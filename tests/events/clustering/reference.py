"""The streaming clusterer in plain Python, to hold the compiled one to."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import cos, exp, isnan, log, pi, sqrt

UNITS = 2**20
MAX_OPEN = 8


@dataclass
class Open:
    label: int
    members: list = field(default_factory=list)
    cameras: set = field(default_factory=set)


def cluster(points, rules, forced):
    moment, utc, lat, lon, camera = (column.tolist() for column in points[:5])
    count = len(moment)

    def gap(a, b):
        return moment[b] - moment[a] if isnan(utc[a]) or isnan(utc[b]) else abs(utc[b] - utc[a])

    def step(a, b):
        return min(moment[b] - moment[a], gap(a, b))

    def km(a, b):
        east = abs(lon[b] - lon[a])
        east = min(east, 360 - east) * cos((lat[a] + lat[b]) * (pi / 360))
        return 111.2 * sqrt((lat[b] - lat[a]) ** 2 + east**2)

    def paced_pause(photos):
        steps = [step(a, b) for a, b in pairwise(photos)]
        weights = [min(seconds / rules.burst_gap_s, 1) ** 2 * UNITS for seconds in steps]
        logs = [log(min(max(seconds, rules.burst_gap_s), rules.max_pause_s)) for seconds in steps]
        total = sum(int(weight * value) for weight, value in zip(weights, logs, strict=True))
        pace = exp(total / max(sum(map(int, weights)), 1))
        return max(rules.pace_factor * pace, rules.min_pause_s)

    def window(i, before):
        return range(max(0, i - before), min(count, i + rules.window + 1))

    def anchor_of(event):
        return next((photo for photo in reversed(event.members) if not isnan(lat[photo])), None)

    def reachable(a, b):
        return km(a, b) <= rules.same_place_km + rules.drive_km_per_s * gap(a, b)

    def alternates(anchor, i):
        ahead = (
            j for j in range(i + 1, min(count, i + 1 + rules.window)) if moment[j] - moment[i] <= rules.min_pause_s
        )
        # The second `any` goes on from where the first stopped.
        return all(any(km(place, j) < km(anchor, i) / 4 for j in ahead) for place in (anchor, i))

    def fit(event, i, pause):
        anchor = anchor_of(event)
        if anchor is None or isnan(lat[i]):
            waited = gap(event.members[-1], i)
            return (
                (1 if camera[i] % 64 in event.cameras else 2, waited)
                if waited <= min(pause, rules.max_pause_s)
                else None
            )
        waited, far = gap(anchor, i), km(anchor, i)
        if anchor != event.members[-1]:
            pause = paced_pause(sorted({anchor} | {j for j in window(i, rules.window) if not isnan(lat[j])}))
        located = [photo for photo in event.members if not isnan(lat[photo])]
        extent = max(km(located[0], photo) for photo in located)
        share = rules.moved_on_share if far > max(rules.same_spot_km, extent) else 1
        cost = waited + rules.cost_s_per_km * max(0, far - rules.walk_km_per_s * waited)
        if cost > rules.max_pause_s or cost / share > pause:
            return None
        if far > rules.same_place_km and (not reachable(anchor, i) or alternates(anchor, i)):
            return None
        return 0, far

    def hand_over(event, i):
        anchor = anchor_of(event)
        if event.members[-1] != i - 1 or anchor in (None, i - 1) or not reachable(anchor, i):
            return
        tail = range(max(event.members.index(anchor), settled.get(event.label, 0)) + 1, len(event.members))
        cut = max(tail, key=lambda at: gap(event.members[at - 1], event.members[at]))
        if gap(event.members[cut - 1], event.members[cut]) > gap(i - 1, i):
            for photo in event.members[cut:]:
                labels[photo] = i
            del event.members[cut:]
            settled[event.label] = cut - 1

    labels, breaks, events = [], [], []
    settled = {}  # what an event kept when it last handed photos over is not offered again
    for i in range(count):
        pause = paced_pause(window(i, rules.window + 1))
        breaks.append(forced[i] or i == 0 or step(i - 1, i) > min(pause, rules.max_pause_s))
        if breaks[-1]:
            events = []
        fits = [(rank, slot) for slot, event in enumerate(events) if (rank := fit(event, i, pause))]
        if fits:
            chosen = events[min(fits)[1]]
        else:
            for event in events if not isnan(lat[i]) else ():
                hand_over(event, i)
            chosen = Open(i)
            if len(events) < MAX_OPEN:
                events.append(chosen)
            else:
                events[events.index(min(events, key=lambda event: event.members[-1]))] = chosen
        chosen.members.append(i)
        chosen.cameras.add(camera[i] % 64)
        labels.append(chosen.label)
    return labels, breaks
