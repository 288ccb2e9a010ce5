"""Looking for visitors in a camera's frames. The model runs on a thread of its own, so a slow one costs only looks."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from edge.capture.cameras import CameraFrame
from edge.capture.shots import Shot, ShotMetadata
from edge.capture.visits import VisitPhotos, as_found, as_json
from edge.media.pixels import decode_jpeg, jpeg_of, reduced
from edge.objects.classifier import CropClassifier
from edge.objects.describing import DETAIL_SHORT_SIDE_PX
from edge.objects.live import LiveDetector, TrackedObject
from edge.objects.zones import Areas
from edge.records import Pixels
from edge.settings import Settings

NOTICE_REST_S = 3600
# Each trouble, with how long it must have lasted, and its notice.
_NOTICES = {
    "blind": (10, "shows nothing. Is its lens covered, or is it too dark?"),
    "moved": (0, "has another view now. If it was moved, check its zones and masks."),
    "restless": (60, "sees much movement that is no visitor, such as rain or wind. A mask can leave out a tree."),
    "limited": (0, "sees more than it may save. Until that passes, it saves little more than each new visitor."),
}
_TROUBLE_OVER_S = 15  # without a sign of it


class VisitTrigger:
    """Gives the frames of visits to save, and tells of trouble with the view."""

    def __init__(self, classifier: CropClassifier, settings: Settings, notify: Callable[[str], None]) -> None:
        areas = Areas.of(settings)
        self.detector, self._photos, self._notify = (
            LiveDetector(classifier, areas),
            VisitPhotos(settings, areas),
            notify,
        )
        self._worker = ThreadPoolExecutor(1, "objects")
        self._late: tuple[Future[None], Callable[[], list[Shot]]] | None = None
        self._in_view: list[TrackedObject] = []
        self._trouble_spans: dict[str, tuple[float, float]] = {}
        self._told_at: dict[str, float] = {}

    def look(self, frame: CameraFrame, now_s: float, metadata: ShotMetadata, patience_s: float) -> list[Shot]:
        """Look at a frame, and return those to save. If the model takes longer than `patience_s`, a later look does."""
        if self._late:
            return self._collect_late() if self._late[0].done() else []

        def conclude(jpeg: Callable[[], bytes]) -> list[Shot]:
            def shoot() -> Shot:
                return Shot(jpeg(), frame.preview, metadata)

            self._in_view = self.detector.objects()
            shots = self._photos.observe(now_s, self._in_view, shoot, frame.preview)
            self._tell_troubles({*self.detector.troubles, *(["limited"] if self._photos.is_limited else [])}, now_s)
            return shots

        if self.detector.find_motion(frame.preview, now_s):
            whole = frame.detail() if frame.detail else decode_jpeg(frame.jpeg(), 1, DETAIL_SHORT_SIDE_PX)
            work = self._worker.submit(self._classify, whole)
            if not wait([work], patience_s).done:
                self._late = (
                    work,
                    lambda: conclude(lambda: jpeg_of(whole)),
                )  # the camera has taken its frame back by then
                return []
            work.result()
        return conclude(frame.jpeg)

    def objects_in_view(self) -> str | None:
        objects = as_found([each for each in self._in_view if each.is_visible])
        return as_json(objects, None) if objects else None

    def _classify(self, whole: Pixels) -> None:
        self.detector.classify(reduced(whole, DETAIL_SHORT_SIDE_PX))

    def _collect_late(self) -> list[Shot]:
        late, self._late = self._late, None
        if not late:
            return []
        late[0].result()
        return late[1]()

    def _tell_troubles(self, troubles: set[str], now_s: float) -> None:
        for trouble in troubles:
            first_s, last_s = self._trouble_spans.get(trouble, (now_s, now_s))
            first_s = first_s if now_s - last_s < _TROUBLE_OVER_S else now_s
            self._trouble_spans[trouble] = first_s, now_s
            after_s, text = _NOTICES[trouble]
            if now_s - first_s >= after_s and now_s >= self._told_at.get(trouble, -NOTICE_REST_S) + NOTICE_REST_S:
                self._told_at[trouble] = now_s
                self._notify(text)

    def finish(self) -> list[Shot]:
        """End any visit, since the camera has gone or the watch stops, and return the frames still to save."""
        shots, self._in_view = self._collect_late() + self._photos.finish(), []
        return shots
