"""Draft labels for a person to correct."""
