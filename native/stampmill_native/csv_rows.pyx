# cython: boundscheck=False, wraparound=False
"""Screens a block of delimited text for rows that may be no records, and splits the usual block into columns.

io/read/stray_rows.py has the exact rules for rows, and pyarrow splits every other block.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memchr, memcmp, memcpy, memset

from .registers cimport PADDING
from .searching cimport first_place, places_of_either
from .vectors cimport prefetch

from os import environ


cdef inline bint is_padding(uint8_t byte) noexcept nogil:
    return byte <= 32 or byte == b'"'


cdef inline uint8_t sketch_of(const uint8_t* text, int64_t length) noexcept nogil:
    return <uint8_t>(text[0] + 7 * text[length - 1] + 31 * length)


cdef inline bint ends_in_word(const uint8_t* text, const uint8_t* end, const char* word, int length) noexcept nogil:
    """`word` is in lower case. A letter may stand before `total`, as in `Subtotal`, but not before `sum`."""
    cdef int index
    if end - text < length:
        return False
    for index in range(length):
        if (end - length)[index] | 32 != word[index]:
            return False
    return length == 5 or end - text == length or not 97 <= (end - length - 1)[0] | 32 <= 122


cdef inline bint is_label_of_totals(const uint8_t* text, const uint8_t* end) noexcept nogil:
    if 48 <= (end - 1)[0] <= 57:  # most labels end in a digit
        return False
    # A no-break space, which is the bytes C2 A0, may stand before the colon.
    while end > text and (is_padding((end - 1)[0]) or (end - 1)[0] in (58, 0xC2, 0xA0)):
        end -= 1
    if end > text and (end - 1)[0] | 32 == b"s":
        end -= 1
    return ends_in_word(text, end, b"total", 5) or ends_in_word(text, end, b"sum", 3)


cdef inline const uint8_t* end_of_cell(
    const uint8_t* text, const uint8_t* end, uint8_t delimiter, bint is_quoted
) noexcept nogil:
    """Gives NULL if a quoted cell goes on past the line."""
    if not is_quoted:
        while text < end and text[0] != delimiter:
            text += 1
        return text
    while text < end and (is_quoted or text[0] != delimiter):
        is_quoted ^= text[0] == b'"'
        text += 1
    if is_quoted:
        return NULL
    return text


cdef bint is_among(const uint8_t* text, int64_t length, const uint8_t* names, const uint8_t* stop) noexcept nogil:
    """Each of the names is followed by a zero."""
    cdef const uint8_t* end
    while names < stop:
        end = <const uint8_t*>memchr(names, 0, stop - names)
        if end - names == length and memcmp(names, text, length) == 0:
            return True
        names = end + 1
    return False


@cython.final
cdef class LineScreen:
    """Tells the lines that are surely records: they are not blank, and start with no label of totals and no name."""

    cdef uint8_t sketches[256]
    cdef uint8_t delimiter
    cdef bytes owner
    cdef const uint8_t* names
    cdef const uint8_t* names_end

    def __init__(self, uint8_t delimiter, list names):
        cdef bytes name
        padding = bytes(range(33)) + b'"'
        spellings = [each.replace(b'"', quote).strip(padding) for each in names for quote in (b'"', b'""')]
        for name in filter(None, spellings):
            self.sketches[sketch_of(name, len(name))] = True
        self.delimiter, self.owner = delimiter, b"\0".join(spellings) + b"\0"
        self.names = self.owner
        self.names_end = self.names + len(self.owner)

    cdef bint passes(self, const uint8_t* start, const uint8_t* line_end) noexcept nogil:
        cdef bint is_quoted = False
        while start < line_end and (is_padding(start[0]) or start[0] == self.delimiter):
            is_quoted ^= start[0] == b'"'
            start += 1
        cdef const uint8_t* end = end_of_cell(start, line_end, self.delimiter, is_quoted)
        return start < line_end and end and self.passes_label(start, end)

    cdef inline bint passes_label(self, const uint8_t* start, const uint8_t* end) noexcept nogil:
        """The line's first filled cell, from its first byte that is no padding."""
        if start[0] == 0xEF and end - start >= 3 and start[1] == 0xBB:
            return False
        while is_padding((end - 1)[0]):
            end -= 1
        if is_label_of_totals(start, end):
            return False
        return not (
            self.sketches[sketch_of(start, end - start)] and is_among(start, end - start, self.names, self.names_end)
        )


def plain_lines(bytes text, uint8_t delimiter, list names):
    """Counts the lines, split at LF. It gives 0 if one is blank, or starts with a label of totals or with a name."""
    cdef LineScreen screen = LineScreen(delimiter, names)
    cdef const uint8_t* line = text
    cdef const uint8_t* stop = line + len(text)
    cdef const uint8_t* line_end
    cdef int64_t count = 0
    with nogil:
        while line < stop:
            line_end = <const uint8_t*>memchr(line, b"\n", stop - line)
            if not line_end:
                line_end = stop
            if not screen.passes(line, line_end):
                break
            line = line_end + (line_end < stop)
            count += 1
    return count if line == stop else 0


cdef struct Census:
    int64_t delimiters, line_feeds, returns, quotes
    bint is_ascii


cdef inline void count_bytes(Census* census, const uint8_t* text, int64_t size, uint8_t delimiter) noexcept nogil:
    """Of fewer than 256 bytes, so that a count fits in a byte, which vectorises best."""
    cdef uint8_t delimiters = 0, line_feeds = 0, returns = 0, quotes = 0, bits = 0
    cdef int64_t i
    for i in range(size):
        delimiters += text[i] == delimiter
        line_feeds += text[i] == b"\n"
        returns += text[i] == b"\r"
        quotes += text[i] == b'"'
        bits |= text[i]
    census.delimiters += delimiters
    census.line_feeds += line_feeds
    census.returns += returns
    census.quotes += quotes
    census.is_ascii &= bits < 128


cdef Census census_of(const uint8_t* text, int64_t size, uint8_t delimiter) noexcept nogil:
    cdef Census census = Census(0, 0, 0, 0, True)
    while size >= 240:
        count_bytes(&census, text, 240, delimiter)
        text, size = text + 240, size - 240
    count_bytes(&census, text, size, delimiter)
    return census


cdef void find_ends(int32_t* ends, const uint8_t* text, int64_t size, uint8_t delimiter, bint portable) noexcept nogil:
    """Writes the place of each delimiter and LF, and then the text's end.

    It takes six places at a time, since a branch on whether there is a next would often be mispredicted.
    """
    cdef uint64_t places
    cdef int64_t start = 0
    cdef int _
    while start + 64 <= size and not portable:
        places = places_of_either(text + start + 32, delimiter, b"\n")
        places = places << 32 | places_of_either(text + start, delimiter, b"\n")
        while True:
            for _ in range(6):
                ends[0] = start + first_place(places | <uint64_t>1 << 63)
                ends += places != 0
                places &= places - 1
            if not places:
                break
        start += 64
    while start < size:
        ends[0] = start
        ends += text[start] == delimiter or text[start] == b"\n"
        start += 1
    ends[0] = size


cdef struct Span:
    int32_t start, end


cdef struct Grid:
    const uint8_t* text
    const int32_t* ends  # of each cell, row by row, after a first that is -1
    int32_t size, width, rows
    bint has_returns, has_quotes


cdef inline Span cell_at(Grid grid, int32_t row, int32_t column) noexcept nogil:
    """With its quotes, but not the CR of its line's end."""
    cdef const int32_t* ends = grid.ends + <int64_t>row * grid.width + column
    cdef Span cell = Span(ends[0] + 1, ends[1])
    if grid.has_returns and column == grid.width - 1 and cell.end > cell.start:
        cell.end -= grid.text[cell.end - 1] == b"\r"
    return cell


cdef inline bint is_in_quotes(Grid grid, Span cell) noexcept nogil:
    """An empty cell in quotes does not count, since files differ in whether it is a null."""
    return cell.end - cell.start > 2 and grid.text[cell.start] == b'"' and grid.text[cell.end - 1] == b'"'


cdef bint is_plain(Grid grid, Census census, LineScreen screen) noexcept nogil:
    """Whether each row is one line and a record, each CR ends a line, and quotes only stand around whole cells."""
    cdef int64_t returns = 0, quotes = 0
    cdef int32_t row, column, end
    cdef Span first
    for row in range(grid.rows):
        first, end = cell_at(grid, row, 0), grid.ends[(<int64_t>row + 1) * grid.width]
        if end < grid.size and grid.text[end] != b"\n":
            return False
        if first.start == first.end or is_padding(grid.text[first.start]):
            if not screen.passes(grid.text + first.start, grid.text + end):
                return False
        elif not screen.passes_label(grid.text + first.start, grid.text + first.end):
            return False
        if grid.has_returns:
            returns += grid.text[end - 1] == b"\r"
        for column in range(grid.width if grid.has_quotes else 0):
            quotes += 2 * is_in_quotes(grid, cell_at(grid, row, column))
    return returns == census.returns and quotes == census.quotes


cdef int64_t size_of_column(Grid grid, int32_t column) noexcept nogil:
    cdef const int32_t* ends = grid.ends + column
    cdef int64_t row, size = 0
    for row in range(grid.rows):
        size += ends[row * grid.width + 1] - ends[row * grid.width] - 1
    return size


cdef inline int64_t copy_cells(
    Grid grid, int32_t column, uint8_t* validity, int32_t* offsets, uint8_t* to
) noexcept nogil:
    """Gives the number of empty cells, which are nulls. It overruns `to` by up to PADDING."""
    cdef int32_t row, length, size = 0
    cdef int64_t nulls = 0
    cdef Span cell
    memset(validity, 255, (grid.rows + 7) // 8)
    offsets[0] = 0
    for row in range(grid.rows):
        cell = cell_at(grid, row, column)
        if grid.has_quotes and is_in_quotes(grid, cell):
            cell.start, cell.end = cell.start + 1, cell.end - 1
        length = cell.end - cell.start
        prefetch(to + size + 1024)
        if length <= PADDING <= grid.size - cell.start:
            memcpy(to + size, grid.text + cell.start, PADDING)
        else:
            memcpy(to + size, grid.text + cell.start, length)
        if not length:
            validity[row >> 3] &= ~(1 << (row & 7))
            nulls += 1
        size += length
        offsets[row + 1] = size
    return nulls


cdef int64_t copy_column(Grid grid, int32_t column, uint8_t* validity, int32_t* offsets, uint8_t* to) noexcept nogil:
    """The plainest cells get a loop of their own, from which the compiler drops the other cases."""
    if grid.has_quotes or (grid.has_returns and column == grid.width - 1):
        return copy_cells(grid, column, validity, offsets, to)
    grid.has_quotes = grid.has_returns = False
    return copy_cells(grid, column, validity, offsets, to)


cdef inline uint8_t* address_of(buffer) except NULL:
    return <uint8_t*><uintptr_t>buffer.address


def plain_columns(bytes text, uint8_t delimiter, list names, int32_t width, columns, allocate):
    """Splits a block whose lines are all plain records of `width` cells. For any other block it gives None.

    Gives the number of rows, whether all is ASCII, and for each of `columns` its null count and its Arrow buffers, as
    `allocate(size)` made them.
    """
    cdef Grid grid = Grid(text, NULL, len(text), width, 0, False, False)
    cdef LineScreen screen = LineScreen(delimiter, names)
    cdef bint portable = environ.get("STAMPMILL_PORTABLE") == "1", is_split
    cdef Census census
    cdef int32_t column
    cdef int64_t nulls
    with nogil:
        census = census_of(grid.text, grid.size, delimiter)
    grid.rows = census.line_feeds + (not text.endswith(b"\n"))
    grid.has_returns, grid.has_quotes = census.returns > 0, census.quotes > 0
    if census.delimiters != <int64_t>grid.rows * (width - 1):
        return None
    owner = allocate(4 * (<int64_t>grid.rows * width + 2))
    cdef int32_t* ends = <int32_t*>address_of(owner)
    grid.ends, ends[0] = ends, -1
    with nogil:
        find_ends(ends + 1, grid.text, grid.size, delimiter, portable)
        is_split = is_plain(grid, census, screen)
    if not is_split:
        return None
    cdef uint8_t* addresses[3]
    arrays = []
    for column in columns:
        sizes = (grid.rows + 7) // 8, 4 * (<int64_t>grid.rows + 1), size_of_column(grid, column) + PADDING
        buffers = [allocate(size) for size in sizes]
        for i, buffer in enumerate(buffers):
            addresses[i] = address_of(buffer)
        with nogil:
            nulls = copy_column(grid, column, addresses[0], <int32_t*>addresses[1], addresses[2])
        arrays.append((nulls, buffers))
    return grid.rows, census.is_ascii, arrays
