"""Choosing which tracks to classify in a look, so that a visitor is known at once and wind costs little."""

from collections import deque
from collections.abc import Sequence

from edge.objects.motion import Blob
from edge.objects.tracking import Track
from edge.util.pacing import Allowance

MAX_CROPS_A_LOOK = 3
# Tracks that show no sign of being a subject share this allowance.
SPARE_CROPS_A_SECOND, MAX_SPARE_CROPS = 1, 16
FALSE_BLOB_MEMORY_S, MAX_FALSE_BLOBS = 30, 60
NAMING_LOOKS = 5  # a new object is classified this often, and then only now and then
SOON_S, RECHECK_S, MAX_RECHECK_S = 0.2, 2, 20


def _is_promising(track: Track) -> bool:
    return bool(track.kind or track.evidence.any() or track.is_creeping or (track.is_travelling and track.misses < 3))


def rest_s(track: Track, now_s: float) -> float:
    """Return how long a track that has just been classified need not be again."""
    if not track.kind:
        return float(
            min(0.1 * (2 ** min(track.misses, 10) - 1), RECHECK_S / 2 if track.has_moved else MAX_RECHECK_S / 4)
        )
    if track.kind == "unknown" or track.misses or track.classifications < NAMING_LOOKS:
        return SOON_S
    return min(max((now_s - track.moved_s) / 2, RECHECK_S), MAX_RECHECK_S)


class Scheduler:
    """Keeps the allowance, and remembers the blobs that were nothing, so that others like them are passed over."""

    def __init__(self) -> None:
        self._spare_crops = Allowance(MAX_SPARE_CROPS, refill_s=1 / SPARE_CROPS_A_SECOND)
        self._false_blobs = deque[tuple[float, Blob]](maxlen=MAX_FALSE_BLOBS)

    def choose(self, tracks: Sequence[Track], now_s: float) -> list[Track]:
        """Choose the objects that have gone out of sight, for a last look, and then the tracks that may become one."""
        due = [track for track in tracks if track.seen_s == now_s and (now_s >= track.due_s or track.looks_different)]
        due.sort(key=lambda track: (bool(track.kind), not track.evidence.any(), -track.blob.salience))
        chosen = [track for track in tracks if track.kind and track.is_lost(now_s)]
        for track in due:
            if len(chosen) < MAX_CROPS_A_LOOK and (_is_promising(track) or self._can_spare_a_crop(track, now_s)):
                chosen.append(track)
        return chosen

    def _can_spare_a_crop(self, track: Track, now_s: float) -> bool:
        if not track.is_travelling and self._is_like_a_false_blob(track.blob, now_s):
            return False
        # Half of the allowance is saved for blobs that stand out.
        may_try = track.blob.is_strong or self._spare_crops.left(now_s) > MAX_SPARE_CROPS / 2
        return may_try and self._spare_crops.take(now_s)

    def _is_like_a_false_blob(self, blob: Blob, now_s: float) -> bool:
        return any(
            now_s - found_s < FALSE_BLOB_MEMORY_S
            and blob.salience < 1.3 * known.salience
            and blob.box.share_inside(known.box.grown(2)) > 0.7
            for found_s, known in self._false_blobs
        )

    def note_false_blob(self, blob: Blob, now_s: float) -> None:
        self._false_blobs.append((now_s, blob))

    def is_overtaxed(self, now_s: float) -> bool:
        return self._spare_crops.left(now_s) < 2
