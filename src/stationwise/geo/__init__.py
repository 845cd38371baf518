"""Regions, outlines, heights and distances on the globe."""
