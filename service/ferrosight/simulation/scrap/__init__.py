"""Wagons of scrap, seen from above, with a class for each pixel."""
