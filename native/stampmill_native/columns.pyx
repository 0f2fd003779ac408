"""Reads Arrow arrays in place, through the C data interface."""

import sys

from cpython.pycapsule cimport PyCapsule_GetPointer
cimport cython
from libc.stdint cimport INT64_MAX, int8_t, int16_t, int32_t, intptr_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy

from .arrow_structs cimport ArrowArray, View
from .bounds cimport are_between
from .registers cimport DONE, FAILED, MISSING, PADDING, arena_take, as_double, blank, cleared, set_text
from .vectors cimport little64, prepare_read, rarely


ctypedef fused Integer:
    int8_t
    uint8_t
    int16_t
    uint16_t
    int32_t
    uint32_t


cdef enum:
    SMALL_DICTIONARY = 4096
    SMALL_COPY = 65536

# A uint64 is read only as a dictionary's index, which is never that large.
cdef dict LAYOUTS = {
    b"b": BITS, b"c": INT8, b"C": UINT8, b"s": INT16, b"S": UINT16, b"i": INT32, b"I": UINT32, b"l": INT64,
    b"L": INT64, b"g": FLOAT64, b"u": STRINGS, b"U": LARGE_STRINGS, b"vu": STRING_VIEWS,
    b"tdD": INT32, b"tdm": INT64, b"tss": INT64, b"tsm": INT64, b"tsu": INT64, b"tsn": INT64,
}


cdef inline bint bit_at(const uint8_t* bits, int64_t index) noexcept nogil:
    return bits[index >> 3] >> (index & 7) & 1


cdef inline bint has_null(const uint8_t* bits, int64_t start, int rows) noexcept nogil:
    """It looks at whole bytes, so a null just outside the rows may count."""
    cdef uint8_t all_bits = 255
    cdef int64_t i
    for i in range(start >> 3, (start + rows + 7) >> 3):
        all_bits &= bits[i]
    return all_bits != 255


cdef inline uint8_t* marked_nulls(Register* out, const uint8_t* bits, int64_t start, int rows) noexcept nogil:
    """Gives the register its statuses. A multiplication spreads eight rows' bits over as many bytes."""
    cdef int64_t row, last = (start + rows - 1) >> 3
    cdef uint64_t gaps
    for row in range(start, start + rows, 8):
        gaps = ~((bits[row >> 3] | bits[min((row >> 3) + 1, last)] << 8) >> (row & 7)) & 255
        gaps = (gaps * 0x0101010101010101ULL & 0x8040201008040201ULL) + 0x7F7F7F7F7F7F7F7FULL
        gaps = (gaps >> 7 & 0x0101010101010101ULL) * <uint64_t>MISSING
        gaps = little64(<const uint8_t*>&gaps)
        memcpy(out.own_status + (row - start), &gaps, 8)
    out.status = out.own_status
    return out.status


cdef inline bint has_nan(const int64_t* doubles, Py_ssize_t rows) noexcept nogil:
    """A NaN's bits, without the sign, are more than those of infinity."""
    cdef int64_t signs = 0
    cdef Py_ssize_t row
    for row in range(rows):
        signs |= 0x7FF0000000000000LL - (doubles[row] & INT64_MAX)
    return signs < 0


cdef inline int64_t either(int64_t mask, int64_t if_set, int64_t if_clear) noexcept nogil:
    return if_clear ^ ((if_set ^ if_clear) & mask)


cdef inline void widen(int64_t* out, const Integer* values, int rows) noexcept nogil:
    cdef int row
    for row in range(rows):
        out[row] = values[row]


cdef inline int64_t offset_at(Column column, int64_t index) noexcept nogil:
    if column.layout == STRINGS:
        return (<const int32_t*>column.values)[index]
    return (<const int64_t*>column.values)[index]


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Column:
    cdef int load(self, Block* block, Register* out, int64_t first_row, int64_t limit) except -1 nogil:
        """Fills a register from the rows that start at `first_row`. A text longer than `limit` fails its row."""
        cdef int64_t start = self.offset + first_row
        cdef int row, rows = block.rows
        cdef int64_t* values
        cdef const uint8_t* status
        cleared(out)
        if self.layout >= STRINGS:
            return self.load_strings(block, out, start, limit)
        cdef bint has_nulls = self.validity and has_null(self.validity, start, rows)
        if self.layout >= INT64 and not (has_nulls or self.is_dictionary):
            if self.layout == INT64 or not has_nan(<const int64_t*>self.values + start, rows):
                out.values = <int64_t*>self.values + start
                return DONE
        self.load_integers(out, start, rows)
        if self.is_dictionary and not has_nulls and self.dictionary.load_words(out[0], rows, limit):
            return DONE
        if has_nulls and not self.is_dictionary and self.layout != FLOAT64:
            values, status = out.values, marked_nulls(out, self.validity, start, rows)
            for row in range(rows):
                values[row] &= -<int64_t>(not status[row])
            return DONE
        for row in range(rows if self.is_dictionary or self.layout == FLOAT64 else 0):
            if has_nulls and not bit_at(self.validity, start + row):
                blank(block, out, row, MISSING)
            elif self.is_dictionary:
                if not 0 <= out.values[row] < self.dictionary.length:
                    raise IndexError("an Arrow dictionary's index lies outside it")
                self.dictionary.load_text(block, out, row, self.dictionary.offset + out.values[row], limit)
            elif self.layout == FLOAT64 and as_double(out.values[row]) != as_double(out.values[row]):
                blank(block, out, row, MISSING)
        return DONE

    cdef bint load_words(self, Register out, Py_ssize_t rows, int64_t limit) noexcept nogil:
        """Turns the indexes in `out` into this dictionary's texts, if they are in it and all its texts are usual."""
        cdef const int32_t* offsets = <const int32_t*>self.values + self.offset
        cdef const uint8_t* text = self.text
        cdef int64_t index
        cdef Py_ssize_t row
        if self.layout != STRINGS or self.validity or not self.length:
            return False
        if offsets[self.length] > min(limit, self.text_end - text - PADDING):
            return False
        if not are_between(out.values, 0, self.length - 1, rows):
            return False
        for row in range(rows):
            index = out.values[row]
            set_text(&out, row, text + offsets[index], offsets[index + 1] - offsets[index])
        return True

    cdef int load_views(self, Block* block, Register* out, int64_t start, int64_t limit) except -1 nogil:
        """A short text lies in its view, and a long one in a buffer. No branch asks which, since they often mix."""
        cdef const View* view = <const View*>self.values + start
        cdef const uint8_t* text
        cdef const uint8_t* views_end = self.text_end
        cdef const void** buffers = self.view_buffers
        cdef const int64_t* sizes = self.view_buffer_sizes
        cdef Register to = out[0]
        cdef int64_t is_long, buffer, room
        cdef Py_ssize_t row
        for row in range(block.rows):
            prepare_read(view)
            is_long = -<int64_t>(view.length > 12)
            buffer, text = view.buffer & is_long, <const uint8_t*>&view.prefix
            room = either(is_long, sizes[buffer] - view.offset, views_end - text)
            text = <const uint8_t*><intptr_t>either(is_long, <intptr_t>buffers[buffer] + view.offset, <intptr_t>text)
            set_text(&to, row, text, view.length)
            if rarely((view.length > limit) | (room < <int64_t>view.length + PADDING)):
                self.load_text(block, out, row, start + row, limit)
            view += 1
        return DONE

    cdef void load_integers(self, Register* out, int64_t start, int rows) noexcept nogil:
        cdef int row
        if self.layout == SCALAR or self.layout == BITS:
            for row in range(rows):
                out.values[row] = bit_at(<const uint8_t*>self.values, start + row) if self.values else self.scalar
        elif self.layout == INT8:
            widen(out.values, <const int8_t*>self.values + start, rows)
        elif self.layout == UINT8:
            widen(out.values, <const uint8_t*>self.values + start, rows)
        elif self.layout == INT16:
            widen(out.values, <const int16_t*>self.values + start, rows)
        elif self.layout == UINT16:
            widen(out.values, <const uint16_t*>self.values + start, rows)
        elif self.layout == INT32:
            widen(out.values, <const int32_t*>self.values + start, rows)
        elif self.layout == UINT32:
            widen(out.values, <const uint32_t*>self.values + start, rows)
        else:
            memcpy(out.values, <const int64_t*>self.values + start, rows * sizeof(int64_t))

    cdef int load_strings(self, Block* block, Register* out, int64_t start, int64_t limit) except -1 nogil:
        cdef Py_ssize_t row, rows = block.rows
        cdef Register to = out[0]
        cdef const uint8_t* text = self.text
        cdef const int32_t* narrow = <const int32_t*>self.values + start
        cdef const int64_t* wide = <const int64_t*>self.values + start
        cdef bint has_gaps = self.layout == STRING_VIEWS
        cdef int64_t end = 0 if has_gaps else offset_at(self, start + rows)
        cdef int64_t size = 0 if has_gaps else end - offset_at(self, start)
        cdef bint lacks_padding = end + PADDING > self.text_end - text
        cdef bint has_nulls = self.validity and has_null(self.validity, start, rows)
        if has_gaps and not has_nulls:
            return self.load_views(block, out, start, limit)
        if has_gaps or size > limit or (lacks_padding and size > SMALL_COPY):
            for row in range(rows):
                self.load_text(block, out, row, start + row, limit)
            return DONE
        if lacks_padding:  # as in the last block of every batch
            text = <const uint8_t*>memcpy(arena_take(&block.arena, size), text + end - size, size)
            text = <const uint8_t*>(<uintptr_t>text - <uintptr_t>(end - size))
        if self.layout == STRINGS:
            for row in range(0, rows, 16):
                prepare_read(narrow + row)
            for row in range(rows):
                set_text(&to, row, text + narrow[row], narrow[row + 1] - narrow[row])
        else:
            for row in range(rows):
                set_text(&to, row, text + wide[row], wide[row + 1] - wide[row])
        cdef const uint8_t* status = marked_nulls(out, self.validity, start, rows) if has_nulls else NULL
        cdef int32_t hidden, all_hidden = 0  # Arrow lets a null have bytes, which need not be text
        for row in range(rows if has_nulls else 0):
            hidden = to.lengths[row] & -<int32_t>(status[row] != 0)
            to.lengths[row] -= hidden
            all_hidden |= hidden
        out.is_packed = not all_hidden
        return DONE

    cdef inline int load_text(self, Block* block, Register* out, int row, int64_t index, int64_t limit) except -1 nogil:
        cdef const View* view = <const View*>self.values + index
        cdef const uint8_t* text
        cdef const uint8_t* end = self.text_end
        cdef int64_t length
        if self.validity and not bit_at(self.validity, index):
            blank(block, out, row, MISSING)
            return DONE
        if self.layout != STRING_VIEWS:
            text, length = self.text + offset_at(self, index), offset_at(self, index + 1) - offset_at(self, index)
        elif view.length <= 12:
            text, length = <const uint8_t*>&view.prefix, view.length
        else:
            text, length = <const uint8_t*>self.view_buffers[view.buffer], view.length
            end = text + self.view_buffer_sizes[view.buffer]
            text += view.offset
        if length > limit:
            blank(block, out, row, FAILED)
            return DONE
        if end - text < length + PADDING:  # kernels read past a text's end, which here is not ours to read
            text = <const uint8_t*>memcpy(arena_take(&block.arena, length), text, length)
        set_text(out, row, text, length)
        return DONE


cdef Column imported(const ArrowSchema* schema, const ArrowArray* array, bint is_dictionary, layout=None):
    cdef Column column = Column.__new__(Column)
    column.layout = LAYOUTS[(<bytes>schema.format)[:3]] if layout is None else layout
    column.offset, column.length = array.offset, array.length
    column.validity = <const uint8_t*>array.buffers[0] if array.null_count else NULL
    column.values = array.buffers[1]
    if array.length == 0:
        return column
    if schema.dictionary:
        column.dictionary = imported(schema.dictionary, array.dictionary, True)
        column.is_dictionary = True
    elif column.layout == STRING_VIEWS:
        column.view_buffers = array.buffers + 2
        column.view_buffer_sizes = <const int64_t*>array.buffers[array.n_buffers - 1]
        if array.n_buffers == 3:  # with no buffer of text, the first size is read all the same
            column.view_buffer_sizes = &column.scalar
        column.text_end = <const uint8_t*>(<const View*>column.values + array.offset + array.length)
    elif column.layout >= STRINGS:
        column.text = <const uint8_t*>array.buffers[2] if array.buffers[2] else <const uint8_t*>b""
        column.text_end = column.text + offset_at(column, array.offset + array.length)
        if is_dictionary and column.text_end - column.text < SMALL_DICTIONARY:
            # Much of a small dictionary lies near its end. One padded copy spares a copy for each row.
            column.owners = column.text[:column.text_end - column.text] + bytes(PADDING)
            column.text = <bytes>column.owners
            column.text_end = column.text + len(column.owners)
    return column


cdef object exportable(object data):
    """In pyarrow 18, a cast of short texts to views leaves a null buffer, on which pyarrow's own export crashes."""
    if sys.modules["pyarrow"].__version__ >= "26":  # which is known not to, and so is spared the search
        return data
    name = type(data).__name__
    if name == "StringViewArray":
        for buffer in data.buffers()[2:]:
            if buffer is None:
                return data.cast("large_string")
    if name == "DictionaryArray" and (texts := exportable(words := data.dictionary)) is not words:
        return data.from_arrays(data.indices, texts)
    return data


cdef Column column_of(object data):
    """An Arrow array, or one integer for all rows, or a Column already."""
    cdef Column column
    if type(data) is Column:
        return data
    if isinstance(data, int):
        column = Column.__new__(Column)
        column.layout, column.scalar = SCALAR, data
        return column
    schema, array = exportable(data).__arrow_c_array__()
    column = imported(
        <const ArrowSchema*>PyCapsule_GetPointer(schema, "arrow_schema"),
        <const ArrowArray*>PyCapsule_GetPointer(array, "arrow_array"),
        False,
    )
    column.owners = array
    return column


@cython.final
@cython.freelist(4)
cdef class Exported:
    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release:
            self.array.release(&self.array)


@cython.final
cdef class BatchReader:
    """Reads some columns of record batches that have one schema, with one export for each batch."""

    @staticmethod
    cdef BatchReader of(object schema, list positions):
        """None unless every column is of a plain type, whose export is quick and sure."""
        cdef BatchReader reader = BatchReader.__new__(BatchReader)
        reader.capsule, reader.positions = schema.__arrow_c_schema__(), positions
        cdef const ArrowSchema* fields = <const ArrowSchema*>PyCapsule_GetPointer(reader.capsule, "arrow_schema")
        reader.layouts = [LAYOUTS.get((<bytes>fields.children[i].format)[:3]) for i in range(fields.n_children)]
        reader.fields, reader.export = fields, sys.modules["pyarrow"].RecordBatch._export_to_c
        for i, layout in enumerate(reader.layouts):
            if layout in (None, STRING_VIEWS) or fields.children[i].dictionary != NULL:
                return None
        return reader

    cdef list columns(self, object batch):
        cdef Exported owner = Exported.__new__(Exported)
        cdef Column column
        cdef int position
        cdef list columns = []
        self.export(batch, <uintptr_t>&owner.array)
        for position in self.positions:
            column = imported(
                self.fields.children[position], owner.array.children[position], False, self.layouts[position]
            )
            column.owners = owner
            columns.append(column)
        return columns
