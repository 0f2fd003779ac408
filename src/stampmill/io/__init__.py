"""Files and stores: records in, results out, listings, and the writer of partitions."""
