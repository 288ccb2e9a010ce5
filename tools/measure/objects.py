"""Measure objects on fixed cameras' videos, trail cameras' stills and composed clips. Nothing is fitted on these."""

import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby, product
from pathlib import Path

import cv2
import numpy as np

from edge import Engine, Settings
from edge.capture.triggers import ChangeTrigger
from edge.media.pixels import reduced
from edge.objects.rects import Rect
from edge.objects.zones import Areas
from edge.records import Kind, Pixels
from edge.tags.image_model import ImageModel
from tools.composing import Scene, Visitor, cut_out
from tools.datasets import parser_with_data, rows_of
from tools.measure.camera_baselines import Trial, trial_on_stills
from tools.replay import LOOKS_A_SECOND, Replay, Saved, looks_at

TRAIL_SETS = ("trail-california", "trail-jura", "trail-uruguay", "trail-mixed")
BURST_GAP_S = 60
SHARES = (0.01, 0.03, 0.1)
QUIET_S = 3
# Chosen by a model for their clean outlines, before anything was run on them: ImageNet photos, and rows of coco-val.
SUBJECTS: dict[Kind, list[str | int]] = {
    "animal": ["n02119022", "n02119789", "n02120505", 1384, 739, 1552],
    "person": [691, 389, 392, 612, 1369, 660],
    "vehicle": ["n02814533", "n03770679", "n03930630", "n04285008", 510, 262],
}
BACKDROPS = (
    "park-walk/2017-04-17-tree-walk/010.jpg",
    "hikes/2024-04-13-panther-meadow/024.jpg",
    "hikes/2024-10-10-westkill/002.jpg",
)


def _read(path: Path) -> Pixels:
    return np.asarray(cv2.imread(str(path)), np.uint8)


def subject(data: Path, name: str | int) -> Pixels:
    """Cut one of `SUBJECTS` out of its photo."""
    if isinstance(name, str):
        return cut_out(_read(data / f"imagenet/images/{name}.webp"), Rect(0.03, 0.03, 0.94, 0.94))
    row = rows_of(data / "tags/coco-val/labels.csv")[name]
    photo = _read(data / "tags/coco-val" / row["file"])
    return cut_out(photo, Rect(*(np.array([float(row[side]) for side in "xywh"]) / (photo.shape[1::-1] * 2))))


def backdrop(data: Path, number: int = 0) -> Pixels:
    return _read(data / "albums" / BACKDROPS[number])


def videos(data: Path, settings: Settings) -> None:
    folder, model = data / "cameras/fixed-video", ImageModel(settings)
    truth = {
        (row["file"], int(row["frame"])): row["present"] or row["model_labelled_present"]
        for row in rows_of(folder / "labels.csv")
    }
    boxes = defaultdict(list)
    for row in rows_of(folder / "boxes.csv"):
        boxes[row["file"], int(row["frame"])].append(np.array([float(row[side]) for side in "xywh"]))
    for video in sorted(folder.glob("*.mp4")):
        replay, change, trial, counts = (
            Replay(settings),
            ChangeTrigger(Areas()),
            Trial(model),
            Counter[tuple[str, str]](),
        )
        label_at = {}
        for number, time_s, frame in looks_at(video):
            label = label_at[time_s] = truth[video.name, number]
            objects = replay.look(time_s, frame)
            true_boxes = [Rect(*(box / (frame.shape[1::-1] * 2))) for box in boxes[video.name, number]]
            is_on_subject = not true_boxes or any(each.box.shared_area(box) for each in objects for box in true_boxes)
            fired = {"looks": True, "ours": objects and is_on_subject, "change": change.sees_change(reduced(frame))}
            fired |= {
                "trial": trial.fires(frame),
                "named": is_on_subject and any(each.kind != "unknown" for each in objects),
            }
            counts.update((label, name) for name, has_fired in fired.items() if has_fired)
        false_visits = sum(label_at[visit[0].taken_s] == "0" for visit in replay.finish().visits)
        print(f"{video.stem}: {len(replay.visits)} visits, {false_visits} begun in an empty stretch")
        for label, title in (("1", "with a subject"), ("0", "empty")):
            ours, named, rule, crops = (counts[label, name] for name in ("ours", "named", "change", "trial"))
            total = counts[label, "looks"]
            print(f"  of {total} looks {title}: {ours} ({named} recognised); any change {rule}, trial {crops}")


def _bursts(rows: list[dict[str, str]]) -> list[list[dict[str, str]]]:
    """Group a set's rows by its own bursts, or else by the gaps in their times."""
    if "burst" in rows[0]:
        return [list(burst) for _, burst in groupby(rows, lambda row: row["burst"] or row["file"])]
    bursts: list[list[dict[str, str]]] = []
    last = datetime.min
    for row in sorted(rows, key=lambda row: row["taken"]):
        taken = datetime.strptime(row["taken"], "%Y:%m:%d %H:%M:%S")
        if (taken - last).total_seconds() > BURST_GAP_S:
            bursts.append([])
        bursts[-1].append(row)
        last = taken
    return bursts


def _report_stills(title: str, rows: list[dict[str, str]], kinds_of: dict[str, set[str]]) -> None:
    def share(groups: Iterable[Sequence[dict[str, str]]], wanted: set[str]) -> str:
        hits = [any(kinds_of[row["file"]] & wanted for row in group) for group in groups]
        return f"{sum(hits)} of {len(hits)}"

    def having(kinds: set[str]) -> list[list[dict[str, str]]]:
        return [[row] for row in rows if kinds & set(row["kind"].split(";"))]

    animal, others, bursts = {"animal"}, {"person", "vehicle"}, _bursts(rows)
    with_animal = [burst for burst in bursts if any("animal" in row["kind"] for row in burst)]
    empty = [burst for burst in bursts if all(row["kind"] == "empty" for row in burst)]
    print(
        f"  {title}: animal frames {share(having(animal), animal)}, bursts {share(with_animal, animal)};"
        f" empty frames with an animal {share(having({'empty'}), animal)},"
        f" with anything {share(having({'empty'}), animal | others | {'unknown'})},"
        f" bursts {share(empty, animal | others)};"
        f" people and vehicles {share(having(others), others)}"
    )


def stills(data: Path, settings: Settings) -> None:
    model = ImageModel(settings)
    for name in TRAIL_SETS:
        folder = data / "cameras" / name
        rows = rows_of(folder / "labels.csv")
        with tempfile.TemporaryDirectory() as home, Engine(home) as engine:
            started = time.perf_counter()
            engine.scan(folder / "images", fixed=True)
            print(f"{name}: {len(rows) / (time.perf_counter() - started):.0f} frames a second")
            photos = {f"images/{photo.path.name}": photo for photo in engine.photos()}
        _report_stills("objects", rows, {file: {each.kind for each in photo.objects} for file, photo in photos.items()})
        _report_stills("all tags", rows, {file: {tag.name for tag in photo.tags} for file, photo in photos.items()})
        frames = {row["file"]: _read(folder / row["file"]) for row in rows}
        whole = {file: {each.name for each in model.concepts(frame) if each.shown} for file, frame in frames.items()}
        _report_stills("whole frame", rows, whole)
        _report_stills("trial", rows, dict(zip(frames, trial_on_stills(list(frames.values()), model), strict=True)))


def first_alert(visit: Sequence[Saved]) -> tuple[Saved, Kind] | None:
    """Return the photo of a visit that would alert, and the kind that it would give."""
    return next(
        ((photo, each.kind) for photo in visit for each in photo.analysis.objects if each.kind != "unknown"), None
    )


def composed(subjects: Sequence[tuple[Pixels, Kind]], backdrops: Sequence[Pixels], settings: Settings) -> None:
    for night, share in product((False, True), SHARES):
        counts, delays = Counter[str](), []
        for number, photo in enumerate(backdrops):
            visitors = [
                Visitor(cutout, kind, share, 4 + 14 * at, rest_s=2, ground=0.75 + at % 3 / 10, is_leftward=at % 2 == 1)
                for at, (cutout, kind) in enumerate(subjects[number :: len(backdrops)])
            ]
            scene = Scene(photo, (1280, 720), visitors, night=night, wind=0.002)
            replay = Replay(settings).play(scene.frames(visitors[-1].end_s + 5, LOOKS_A_SECOND))
            counts["visits"] += len(replay.visits)
            counts["photos"] += sum(map(len, replay.visits))
            for visitor in visitors:
                own = [visit for visit in replay.visits if visitor.start_s - 3 <= visit[0].taken_s < visitor.end_s + 3]
                if len(own) == 1 and (alert := first_alert(own[0])):
                    counts.update(["one alert", *(["right"] if alert[1] == visitor.kind else [])])
                    delays.append(alert[0].saved_s - visitor.start_s)
        print(
            f"{'Night' if night else 'Day'}, {share:.0%}: of {len(subjects)},"
            f" {counts['one alert']} one visit with one alert,"
            f" {counts['right']} of the right kind; {counts['visits']} visits and {counts['photos']} photos in all;"
            f" median {np.median(delays):.1f} s from the first pixel"
        )


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("parts", nargs="*", default=["videos", "stills", "composed"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(Path(home), visit_quiet_s=QUIET_S)
        if "videos" in args.parts:
            videos(args.data, settings)
        if "stills" in args.parts:
            stills(args.data, settings)
        if "composed" in args.parts:
            subjects = [(subject(args.data, name), kind) for kind, names in SUBJECTS.items() for name in names]
            composed(subjects, [backdrop(args.data, number) for number in range(len(BACKDROPS))], settings)


if __name__ == "__main__":
    main()
