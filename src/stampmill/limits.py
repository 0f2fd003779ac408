"""Sizes past which input is refused. docs/limits.md states each one."""

SOURCE_BYTES = 16 << 20  # one template, script or job file; all of a zip, unpacked
EXPANSION_BYTES = 16 << 20  # one expanded text, and any text on the way to it
PIECES = 200_000  # holes and stretches of literal text in one template, after macros and properties are put in
NESTING = 64  # expressions, macro calls, and variables that refer to variables
INCLUDE_DEPTH = 32
PATTERN_LENGTH = 10_000  # characters in a date pattern
RANGE_LENGTH = 1_000_000  # instances in one range
ROWS_IN_MEMORY = 100_000_000  # rows that `expand` and `plan` return; `stream` has no limit
