"""Layer ratings, load verdicts and grade rules."""
