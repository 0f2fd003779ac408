"""DAG files as jobs. They are read with `ast`, never run: `reader.py` finds its DAGs, and `job.py` compiles them."""
