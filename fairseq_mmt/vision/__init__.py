"""Finding and loading photographs, and turning them into features."""
