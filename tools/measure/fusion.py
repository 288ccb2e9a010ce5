"""Collaborative face recognition on LFW, dealt out to simulated members with overlapping circles."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from edge.people.detection import FaceFinder
from edge.people.engines import FaceEngine, NamedFace, build_engine, ensemble_of, from_data, to_data
from edge.people.extractors import KINDS
from edge.people.face_packs import install_face_pack
from edge.people.fusion import RULES, Ensemble
from edge.people.gallery import Floats, Gallery, unpacked
from edge.people.social import weights_for
from tools.datasets import face_models, parser_with_data, pixels_of, rows_of

DRAWS = 10
NAMED_A_PERSON = 2  # by each member who knows them
WITH_THE_OWNER_SHARE = 0.4
HITS = 5


class TimelineEntry(NamedTuple):
    key: str
    known: list[NamedFace]
    queries: Floats
    truth: list[str]


def lfw_vectors(data: Path) -> list[Floats]:
    """For each known person, the most prominent face of each photo."""
    folder, found = data / "faces/lfw", defaultdict[str, list[bytes]](list)
    with tempfile.TemporaryDirectory() as scratch:
        finder = FaceFinder(install_face_pack(Path(scratch), *face_models(data)))
        for row in (row for row in rows_of(folder / "labels.csv") if row["role"] == "known"):
            pixels = pixels_of(folder / row["file"])
            found[row["identity"]] += [
                face.vector for face in finder.find(pixels, (1, 1), lambda _: np.zeros(0, "u1"))[:1]
            ]
    return [unpacked(vectors) for vectors in found.values()]


def deal(people: list[Floats], count: int, circle: int, random: np.random.Generator) -> list[TimelineEntry]:
    """The people stand in a ring, with the members among them. Each member knows those nearest, and shares their photos
    with the others who do. Who is in a photo together with its owner is made up."""
    order = random.permutation(len(people))
    spots = np.arange(count) * len(people) // count
    circles = [{int(order[(spot + step - circle // 2) % len(people)]) for step in range(circle)} for spot in spots]
    shuffled, members = [random.permutation(each) for each in people], []
    for at, spot in enumerate(spots):
        known, queries, truth = list[NamedFace](), [], []
        for person in sorted(circles[at]):
            friends = [other for other in range(count) if person in circles[other]]
            own = shuffled[person][friends.index(at) :: len(friends)]
            for vector in own[:NAMED_A_PERSON]:
                known.append(NamedFace(photo := len(known), str(person), "", vector))
                known += [NamedFace(photo, str(order[spot]), "", None)] * (random.random() < WITH_THE_OWNER_SHARE)
            queries.append(own[NAMED_A_PERSON:])
            truth += [str(person)] * len(queries[-1])
        members.append(TimelineEntry(str(order[spot]), known, np.concatenate(queries), truth))
    return members


def _engine(key: str, kind: str, known: list[NamedFace]) -> FaceEngine:
    engine = build_engine(key, kind, known)
    assert engine
    return engine


def _juries(
    owner: int, members: list[TimelineEntry], engines: list[FaceEngine], kind: str
) -> Iterator[tuple[str, Ensemble | None]]:
    own, key = engines[owner], members[owner].key
    others = [from_data(to_data(each)) for each in engines if each is not own]
    alone, everyones = (
        ensemble_of(own, key, [], "bayes"),
        _engine(key, kind, [each for one in members for each in one.known]),
    )
    assert alone
    extractors, circles = [own.extractor, *(each.extractor for each in others)], [each.circle for each in others]
    # As in the paper, these all choose among the people whom the owner has named.
    yield "owner's engine alone", alone
    for extractor in extractors:
        yield "independent", Ensemble(alone.gallery, [extractor], [1], "bayes")
    all_faces = Gallery.of({person: everyones.templates[person] for person in own.templates})
    yield "centralised", Ensemble(all_faces, [everyones.extractor], [1], "bayes")
    for rule, (select, weigh) in product(RULES, [(False, False), (False, True), (True, False), (True, True)]):
        weights = weights_for(own.circle, circles, select=select, weigh=weigh)
        yield f"{rule}{', selected' * select}{', weighted' * weigh}", Ensemble(alone.gallery, extractors, weights, rule)
    yield "among all 60: centralised", ensemble_of(everyones, key, [], "bayes")
    yield "among all 60: a device", ensemble_of(own, key, others, "bayes")


def table(people: list[Floats], count: int, circle: int, kinds: tuple[str, ...]) -> dict[str, list[float]]:
    """Hit rates and F-measure, in per cent."""
    figures, random = defaultdict(list), np.random.default_rng(0)
    for _ in range(DRAWS):
        members = deal(people, count, circle, random)
        kind_of = [kind for kind, _ in zip(cycle(random.permutation(kinds).tolist()), members, strict=False)]
        engines = [_engine(member.key, kind, member.known) for member, kind in zip(members, kind_of, strict=True)]
        for owner, member in enumerate(members):
            for name, ensemble in _juries(owner, members, engines, kind_of[owner]):
                assert ensemble
                ranked = np.array(ensemble.gallery.people)[np.argsort(-ensemble.scores(member.queries))[:, :HITS]]
                hits = (ranked == np.array(member.truth)[:, None]).cumsum(axis=1).mean(axis=0)
                measure = f1_score(member.truth, ranked[:, 0], labels=sorted(set(member.truth)), average="macro")
                figures[name].append([*hits, measure])
    return {name: (100 * np.mean(rows, axis=0)).tolist() for name, rows in figures.items()}


def main() -> None:
    people = lfw_vectors(parser_with_data(__doc__).parse_args().data)
    for (count, circle), kinds in product([(12, 15), (2, 40)], [*((kind,) for kind in KINDS), KINDS]):
        print(f"\n{count} members who know {circle} people each; engines: {', '.join(kinds)}. 1- to 5-hit, F-measure")
        for name, row in table(people, count, circle, kinds).items():
            print(f"{name:28}", *(f"{figure:6.2f}" for figure in row))


if __name__ == "__main__":
    main()
