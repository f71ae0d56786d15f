"""Sieve results from the lab, and what they say of the camera."""
