"""Networks that give each pixel a class, for scrap and for micrographs."""
