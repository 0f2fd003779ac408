"""Files of records, and files of results. Only `formats` and `destinations` can be imported without pyarrow."""
