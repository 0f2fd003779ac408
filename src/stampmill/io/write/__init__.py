"""Writes results and rejects. Only `destinations` can be imported without pyarrow."""
