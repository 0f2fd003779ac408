"""Hostile input for stampmill's parsers: fuzz targets, and inputs that strain the limits."""
