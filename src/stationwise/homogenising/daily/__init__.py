"""Homogenise daily temperatures: adjust each distribution by season, and fill the gaps."""
