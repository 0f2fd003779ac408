"""Zones, the calendar, date patterns and the reading of times. Instants are milliseconds since 1970-01-01T00:00Z."""
