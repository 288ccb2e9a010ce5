"""Following blobs from one look to the next, so that the evidence of what each one is adds up."""

from collections.abc import Sequence
from math import inf

import numpy as np

from edge.objects.motion import Blob, merged
from edge.objects.rects import Rect
from edge.records import KINDS, Kind
from edge.vision.tagger import Floats

# Evidence for a kind is the sum over looks of its log odds, less a toll that doubtful looks do not pay for.
TRAVELLING_TOLL, MOVING_TOLL, STANDING_TOLL = 0.3, 0.7, 2.2  # leaves and printed digits go nowhere
MAX_EVIDENCE_A_LOOK = 2.0
ENOUGH_EVIDENCE = 2.5  # so it takes two looks
MIN_TRAVEL = 0.03  # of the frame, and at least the track's own size
MIN_STRAIGHTNESS = 0.7
MIN_TRAVEL_LOOKS, MIN_CREEP_LOOKS = 4, 8
LOST_S = 1.5
MIN_SOLIDITY = 0.4  # the share of its box that a solid thing fills


class Track:
    """One moving thing, or what may be one."""

    def __init__(self, number: int, blob: Blob, now_s: float) -> None:
        self.number, self.blob, self.box = number, blob, blob.box
        self.seen_s = self.moved_s = now_s
        self.looks = 1
        self.kind: Kind | None = None  # until it is known to be an object
        self.name = ""
        self.is_in_background = False  # the background was started afresh with it in view
        self.velocity = 0j  # in shares of the frame a second
        self._first_box = self._resting_box = blob.box
        self._path, self.has_jumped = 0.0, False
        self._solidity = blob.share / blob.box.area

        self.due_s = now_s  # when it is to be classified next
        self.classified_box: Rect | None = None
        self.classifications = 0.0  # one at the frame's edge counts for less
        self.misses = 0  # classifications in a row that did not find it
        self.evidence = np.zeros(len(KINDS) + 1, np.float32)  # for each kind, and last for any of them
        self._kind_chances = np.zeros(len(KINDS), np.float32)  # summed over its classifications
        self.name_chances: Floats | None = None  # summed over its classifications
        self.score = 0.0  # of its kind, at the latest classification that found it

    def is_lost(self, now_s: float) -> bool:
        return now_s - self.seen_s > LOST_S

    def expected_box(self, now_s: float) -> Rect:
        return self.box.moved(self.velocity * min(now_s - self.seen_s, 1))

    def follow(self, blob: Blob, box: Rect, now_s: float) -> None:
        """Take this look's blob. The box is another than the blob's while it shares that with other objects."""
        self.has_jumped = self.looks > 2 and box.overlap(self.expected_box(now_s)) < 0.3
        step = box.centre - self.box.centre
        self.velocity += (step / max(now_s - self.seen_s, 1e-3) - self.velocity) / min(self.looks, 2)
        self._path += abs(step)
        self.looks += 1
        self._solidity += (blob.share / blob.box.area - self._solidity) / min(self.looks, 5)
        self.blob, self.box, self.seen_s = blob, box, now_s
        if box.overlap(self._resting_box) < 0.5:
            self._resting_box, self.moved_s = box, now_s

    @property
    def has_moved(self) -> bool:
        """Whether it has left its first place, or has grown as one does who comes into view."""
        first, distance = self._first_box, abs(self.box.centre - self._first_box.centre)
        is_straight = distance >= MIN_STRAIGHTNESS * self._path
        return is_straight and (distance > first.size / 2 or self.box.area > 2 * first.area)

    @property
    def is_travelling(self) -> bool:
        """Whether it is solid and has gone somewhere, as leaves and ripples do not."""
        distance = abs(self.box.centre - self._first_box.centre)
        return (
            self.looks >= MIN_TRAVEL_LOOKS
            and distance >= max(MIN_TRAVEL, min(self.box.size, 0.15), MIN_STRAIGHTNESS * self._path)
            and self._solidity >= MIN_SOLIDITY
        )

    @property
    def is_creeping(self) -> bool:
        """Whether it has gone on steadily for seconds, however short a way, as someone far off does."""
        return self.looks >= MIN_CREEP_LOOKS and self.has_moved

    @property
    def looks_different(self) -> bool:
        """Whether it should be classified at once: its size has changed, or an object has jumped to another blob."""
        has_changed_size = self.classified_box is not None and not 0.5 < self.box.area / self.classified_box.area < 2
        return has_changed_size or bool(self.kind and self.has_jumped)

    def add_evidence(self, names: Floats, kinds: Floats, weight: float) -> None:
        self._kind_chances += kinds
        toll = TRAVELLING_TOLL if self.is_travelling else MOVING_TOLL if self.has_moved else STANDING_TOLL
        chances = np.append(kinds, kinds.sum()).clip(0.02, 0.999)
        gain = np.minimum(np.log(chances / (1 - chances)) - toll, MAX_EVIDENCE_A_LOOK)
        self.evidence = (self.evidence + weight * gain).clip(0, 3 * ENOUGH_EVIDENCE).astype(np.float32)
        # A look at the whole of it, and one that is sure of a name, count for more.
        weighted = names * float(names.max()) ** 2 * (0.1 if self.box.is_at_edge else 1)
        self.name_chances = weighted if self.name_chances is None else self.name_chances + weighted
        self.classified_box = self.box
        self.classifications += 0.25 if self.box.is_at_edge else 1

    @property
    def evident_kind(self) -> Kind | None:
        """The kind that it surely is; or, once it is very surely some subject, the likeliest."""
        best = int(self.evidence[:-1].argmax())
        if self.evidence[best] >= ENOUGH_EVIDENCE:
            return KINDS[best]
        return KINDS[int(self._kind_chances.argmax())] if self.evidence[-1] >= 2 * ENOUGH_EVIDENCE else None


def _closeness(track: Track, blob: Blob, now_s: float) -> float:
    """Rate how well a blob continues a track. It is below 0 if it cannot."""
    expected = track.expected_box(now_s)
    if overlap := expected.overlap(blob.box):
        return 1 + overlap
    # A new track's speed is not known yet, so it may have gone further.
    reach = expected.size * (2 if track.looks == 1 else 1)
    is_alike = 1 / 3 < blob.box.area / expected.area < 3
    return 1 - expected.gap_to(blob.box) / reach if is_alike else -inf


def _kept_within(box: Rect, outer: Rect) -> Rect:
    width, height = min(box.width, outer.width), min(box.height, outer.height)
    left, top = min(max(box.left, outer.left), outer.right - width), min(max(box.top, outer.top), outer.bottom - height)
    return Rect(left, top, width, height)


def follow_blobs(tracks: Sequence[Track], blobs: Sequence[Blob], now_s: float) -> list[Blob]:
    """Give each track the blob that continues it, objects first. Returns the blobs that continue none."""
    pairs = [(track, blob, _closeness(track, blob, now_s)) for track in tracks for blob in blobs]
    pairs.sort(key=lambda pair: (not (pair[0].kind and pair[2] > 1), -pair[2]))
    free, taken = list(blobs), dict[Track, Blob]()
    for track, blob, closeness in pairs:
        if closeness > 0 and track not in taken and blob in free:
            taken[track] = blob
            free.remove(blob)

    objects = [track for track in tracks if track.kind]
    for track in (each for each in objects if each in taken):
        # A subject that is partly the colour of its background comes in pieces.
        outline = track.expected_box(now_s).grown(1.2)
        pieces = [blob for blob in free if blob.box.share_inside(outline) > 0.7]
        taken[track] = merged([taken[track], *pieces])
        free = [blob for blob in free if blob not in pieces]

    sharing = set[Track]()
    for track in (each for each in objects if each not in taken and each.seen_s < now_s):
        # Two objects that cross make one blob, and each goes on as it was going.
        expected = track.expected_box(now_s)
        host = next((each for each in objects if each in taken and expected.share_inside(taken[each].box) > 0.7), None)
        if host and _are_apart(track, host):
            sharing |= {track, host}
            taken[track] = taken[host]
    for track, blob in taken.items():
        track.follow(blob, _kept_within(track.expected_box(now_s), blob.box) if track in sharing else blob.box, now_s)
    return free


def _are_apart(one: Track, other: Track) -> bool:
    """Whether two tracks are of two things, rather than of two pieces of one: by their kinds or their movement."""
    return one.kind != other.kind or abs(one.velocity - other.velocity) > min(one.box.size, other.box.size)
