"""The data folder: SQLite and kept frames."""
