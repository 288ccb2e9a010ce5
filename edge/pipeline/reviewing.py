"""The questions that are most worth asking now."""

from typing import Literal, NamedTuple

from edge.catalog import observations, personal, queries
from edge.catalog.database import Database
from edge.catalog.personal import LABEL_SKILL, TAG_SKILL
from edge.personal.questions import Candidate, most_useful, worth_of_label, worth_of_tag

# A label that has earned its trust is asked about only where the classifier itself is torn.
_SURE_CONFIDENCE = 0.9
_TRUSTED_SURE_CONFIDENCE = 0.6


class Question(NamedTuple):
    kind: Literal["tag", "label"]
    name: str
    photo: str  # its id; for a label, that of the event's cover
    chance: float


def questions(db: Database, limit: int) -> list[Question]:
    trust, candidates, asked = personal.trust(db), [], {}
    doubted = personal.doubted(db)
    for each, event in personal.unanswered(db):
        skill = TAG_SKILL + each.tag
        if each.standing != "sure" or skill in doubted or skill not in trust:
            candidates.append(
                Candidate(worth_of_tag(each.score, skill not in doubted), skill, event or -each.photo, each.photo)
            )
            asked[skill, each.photo] = each.name, each.chance
    for event, label, confidence, photos in personal.model_labelled_events(db):
        skill = LABEL_SKILL + label
        if skill in doubted or confidence < (_TRUSTED_SURE_CONFIDENCE if skill in trust else _SURE_CONFIDENCE):
            candidates.append(Candidate(worth_of_label(confidence, photos, skill not in doubted), skill, event, event))
            asked[skill, event] = label, confidence
    found = []
    for _, skill, _, key in most_useful(candidates, limit):
        name, chance = asked[skill, key]
        if skill.startswith(TAG_SKILL):
            found.append(Question("tag", name, observations.stored(db, key).id, chance))
        else:
            found.append(Question("label", name, queries.event_outlines(db, [key])[0].event.covers[0], chance))
    return found
