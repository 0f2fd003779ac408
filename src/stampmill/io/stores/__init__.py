"""Tells what is in a folder or a bucket, from the store itself or from a saved listing."""
