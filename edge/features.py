"""The one list of features, in the order in which their analyzers and jobs run."""

from edge.catalog.database import Database
from edge.catalog.feature import Features
from edge.clocks.feature import CLOCKS
from edge.events.feature import EVENTS
from edge.objects.feature import OBJECTS
from edge.originals.feature import ORIGINALS
from edge.people.feature import PEOPLE
from edge.places.feature import PLACES
from edge.search.feature import SEARCH
from edge.second_look.feature import SECOND_LOOK
from edge.settings import Settings
from edge.sidecars.feature import SIDECARS
from edge.stars.feature import STARS
from edge.tags.feature import TAGS

FEATURES = (CLOCKS, PLACES, SECOND_LOOK, TAGS, SIDECARS, PEOPLE, OBJECTS, EVENTS, STARS, ORIGINALS, SEARCH)


def open_catalog(settings: Settings, *, create: bool = True) -> Database:
    """Open a home folder's catalog, with every feature."""
    return Database(settings, Features(FEATURES), create=create)
