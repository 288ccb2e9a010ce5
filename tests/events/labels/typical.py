"""The concepts of a typical photo for each built-in label."""

FOOD = {"food": 0.95, "plate": 0.7, "table": 0.7, "indoors": 0.8}

TYPICAL = {
    "Meeting": {"meeting": 0.8, "person": 0.9, "indoors": 0.9, "laptop": 0.5},
    "Sightseeing": {"castle": 0.9, "building": 0.9, "outdoors": 0.9},
    "Urban Walk": {"street": 0.9, "city": 0.8, "building": 0.9, "outdoors": 0.9},
    "Entertainment": {"concert": 0.9, "person": 0.9, "guitar": 0.5},
    "Hike": {"trail": 0.8, "forest": 0.9, "outdoors": 0.9},
    "Beach": {"beach": 0.9, "sea": 0.8, "water": 0.9, "outdoors": 0.9},
    "Party": {"party": 0.8, "birthday": 0.7, "person": 0.9, "indoors": 0.9},
    "Sports": {"soccer": 0.9, "sport": 0.9, "person": 0.9},
    "Shopping": {"shop": 0.9, "supermarket": 0.6, "indoors": 0.9},
    "At Home": {"living room": 0.9, "couch": 0.9, "indoors": 0.9},
    "Wildlife": {"fox": 0.9, "wildlife": 0.9, "animal": 0.9, "outdoors": 0.9},
}
