"""`check`: finds the mistakes that expand without an error. `checker` is the way in; only it loads pyarrow."""
