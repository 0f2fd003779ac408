"""Zones, calendar steps, Java date patterns and schedules. Instants are milliseconds since 1970-01-01T00:00Z."""
