"""Presents results as tables, charts and HTML pages, and defines the export record in a bundle's manifest."""
