"""Writes records into the folders that a template names, so that none is lost or doubled.

`writing` runs one write. `routing` gives each row its folder in the `layout`, and `columns` fits it to the schema
with `conversion`, `inference` and `nested`. `contents` looks at what the lake holds, `retries` recognises a repeated
append, `sources` guards a lake that is its own input, and `files` has the formats. `transaction` stages, commits,
publishes and recovers, with a `journal` and under one of the `locks`, through the few file operations of `stores`.
"""
