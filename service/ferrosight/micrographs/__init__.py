"""Phase maps of micrographs, and their statistics."""
