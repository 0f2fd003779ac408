"""Records and instants as callers give them, brought to Arrow batches or to one row of values."""
