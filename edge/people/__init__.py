"""Finding faces, naming them, sharing what is known of them, and forgetting a person."""
