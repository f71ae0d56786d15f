"""From a picture to pellets, and from pellets to a size distribution. No clock, socket or database."""
