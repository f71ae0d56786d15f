"""Pellet beds: shapes are drawn, dropped on a floor, rastered and lit."""
