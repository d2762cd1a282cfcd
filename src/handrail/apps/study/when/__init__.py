"""Dates, periods and lengths of time, read from a student's own words."""
