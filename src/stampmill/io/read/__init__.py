"""Reads files of records: finds them, and gives the columns of each format as Arrow batches."""
