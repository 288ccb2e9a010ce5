"""Scan the real albums, and report their clusters, tags and labels. Nothing was fitted on them."""

import tempfile
from collections import Counter

from sklearn.metrics import adjusted_rand_score

from edge import Engine
from tools.datasets import parser_with_data

# True of nearly any photo, so they do not count towards the stricter figure.
GENERAL_TAGS = {"outdoors", "indoors", "sky", "plant"}


def main() -> None:
    albums = (parser_with_data(__doc__).parse_args().data / "albums").resolve()
    with tempfile.TemporaryDirectory() as home, Engine(home) as engine:
        engine.scan(albums)
        photos, labels = list(engine.photos()), {event.id: event.label for event in engine.events()}
    names = [{tag.name for tag in photo.tags} for photo in photos]
    print(f"{len(photos)} photos: {sum(map(bool, names)) / len(photos):.1%} have a tag,", end=" ")
    print(f"{sum(bool(tags - GENERAL_TAGS) for tags in names) / len(photos):.1%} one besides {sorted(GENERAL_TAGS)}")
    for album in sorted(path for path in albums.iterdir() if path.is_dir()):
        own = [photo for photo in photos if photo.path.is_relative_to(album)]
        ari = adjusted_rand_score([photo.path.parent.name for photo in own], [photo.event for photo in own])
        shares = Counter(labels.get(photo.event or "") for photo in own).most_common()
        print(f"{album.name}: ARI {ari:.3f};", ", ".join(f"{label} {count / len(own):.1%}" for label, count in shares))


if __name__ == "__main__":
    main()
