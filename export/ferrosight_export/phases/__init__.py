"""Models for micrographs: U-Nets, and classifiers of regions."""
