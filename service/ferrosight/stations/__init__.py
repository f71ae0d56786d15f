"""A station: a camera, its analysis, and its latest reading."""
