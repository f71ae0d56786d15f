"""Measure pellets in files: on every core or on a cluster, in order, and going on where a run was interrupted."""
