"""Who is in a face: galleries, personal engines and their fusion, on arrays and records."""
