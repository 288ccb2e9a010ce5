"""Words that say little in a query, or that are seldom meant as a name. They are plain: without capitals or accents."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREPOSITIONS = _words("at from in near on during im am bei aus von vom en v z ve")
ARTICLES = _words("a an ein eine einem einer einen un une una een")  # the indefinite ones, which no name follows
# What people put before what they are looking for.
ASKING = _words(
    "show find search me all any some my our photo photos picture pictures image images pics taken"
    " zeig zeige mir alle meine unsere foto fotos bild bilder toutes mes nos mis fotky"
)
_JOINING = _words("a an and for of the to with der die das dem den und mit de des du la le les el los las et het")
FILLER = PREPOSITIONS | ASKING | _JOINING
# No picture shows these, though a title or a keyword may have them.
VAGUE = _words(
    "trip trips holiday holidays vacation visit day reise urlaub ferien ausflug voyage vacances viaje vakantie"
)

COLOURS = _words("black blue brown gray green grey pink purple red white yellow")
# Besides the vocabulary's words, these describe a picture more often than they mean a keyword, a town or a folder.
EVERYDAY = COLOURS | _words("young little man woman boy girl home long will bath reading nice split sale chad")
