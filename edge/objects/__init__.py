"""Finding the animals, people and vehicles in a fixed camera's frames."""
