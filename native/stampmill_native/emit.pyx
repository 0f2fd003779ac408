"""Joins literal text, digits and registers' texts. It sizes a block first, then writes each byte once."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, intptr_t, uint32_t
from libc.string cimport memcpy, memset

from .registers cimport (BLOCK_ROWS, DONE, FAILED, PADDING, TOO_MANY_ROWS, arena_take, cleared, inherit,
                         is_over_budget, mark)
from .vectors cimport LITERAL, PATCH, VALUE, Patch, are_few, write_few_with_ends, write_rows


cdef extern from "Python.h" nogil:
    char* bytearray_data "PyByteArray_AS_STRING"(PyObject* array)  # reads a field, which needs no GIL


cdef uint8_t NO_STAMPS[16 * BLOCK_ROWS]


cdef list grouped(parts):
    """Packs short literal text and the digit pairs of one stamp into groups of at most 16 bytes.

    Gives an int for a register's text, bytes for long literal text, and [skeleton, stamp, pairs] for a group.
    """
    cdef list groups = [], group = None
    for part in parts:
        if isinstance(part, int):
            groups.append(part)
            group = None
        elif isinstance(part, bytes):
            if group is not None:
                room = 16 - len(group[0])
                group[0], part = group[0] + part[:room], part[room:]
            if len(part) > 48:
                groups.append(part)
                group = None
                continue
            for start in range(0, len(part), 16):
                group = [part[start:start + 16], -1, []]
                groups.append(group)
        else:
            stamp, position = part
            if group is None or len(group[0]) > 14 or group[1] not in (-1, stamp):
                group = [b"", stamp, []]
                groups.append(group)
            group[2].append((len(group[0]), position))
            group[:2] = group[0] + b"\0\0", stamp
    return groups


cdef void fill_patch(Patch* patch, bytes skeleton, list pairs):
    memcpy(patch.skeleton, <const char*>skeleton, len(skeleton))
    memset(patch.shuffle, 255, 16)
    for to, position in pairs:
        patch.shuffle[to], patch.shuffle[to + 1] = position, position + 1
        patch.pair_to[patch.pairs], patch.pair_from[patch.pairs] = to, position
        patch.pairs += 1


cdef inline bint is_short(Emit emit, int64_t longest_value, int64_t rows) noexcept nogil:
    cdef int64_t longest = emit.fixed_length + longest_value * emit.value_count
    return longest <= emit.limit and longest * rows <= INT32_MAX


cdef inline int64_t measure_short(Emit emit, const Block* block, uint32_t* lengths) noexcept nogil:
    """Measures in 32 bits, which is twice as fast. Gives -1 if a text may be too long for that, or for the limit."""
    cdef uint32_t fixed = <uint32_t>emit.fixed_length, total = 0, all_lengths = 0
    cdef const uint32_t* more
    cdef Py_ssize_t i, row, rows = block.rows
    for row in range(rows):
        lengths[row] = fixed
    for i in range(emit.value_count):
        more = <const uint32_t*>block.registers[emit.watched[i]].lengths
        for row in range(rows):
            lengths[row] += more[row]
            total += more[row]
            all_lengths |= more[row]
    return total + emit.fixed_length * rows if is_short(emit, all_lengths, rows) else -1


cdef class Emit(Kernel):
    """A part is bytes, a text register, or a stamp register and the position of two digits in it.

    `checked` are further registers whose nulls and failures carry over. A text longer than `limit` fails its row.
    """

    def __init__(self, int out, parts, checked, int64_t limit):
        Kernel.__init__(self, out, ())
        cdef Piece* piece
        groups = grouped(parts)
        values = [group for group in groups if isinstance(group, int)]
        stamps = {group[1] for group in groups if isinstance(group, list)}
        watched = values + sorted((stamps | set(checked)) - {-1, *values})
        any_stamp = max(stamps, default=-1)
        self.limit = limit
        self.owners = []
        self.piece_count, self.value_count, self.watched_count = len(groups), len(values), len(watched)
        self.pieces = <Piece*>PyMem_Calloc(len(groups) + 1, sizeof(Piece))
        self.watched = <int*>PyMem_Calloc(len(watched) + 1, sizeof(int))
        if not self.pieces or not self.watched:
            raise MemoryError()
        for i, register in enumerate(watched):
            self.watched[i] = register
        for i, group in enumerate(groups):
            piece = &self.pieces[i]
            if isinstance(group, int):
                piece.kind, piece.origin = VALUE, group
            elif isinstance(group, bytes):
                self.owners.append(group + bytes(PADDING))
                piece.kind, piece.origin, piece.length, piece.source = LITERAL, -1, len(group), self.owners[-1]
            else:
                # Literal text takes no digit from the stamp that it reads, so it reads one that is in the cache.
                piece.kind, piece.origin = PATCH, group[1] if group[2] else any_stamp
                piece.length, piece.source = len(group[0]), NO_STAMPS
                fill_patch(&piece.patch, group[0], group[2])
            self.fixed_length += piece.length

    def __dealloc__(self):
        PyMem_Free(self.pieces)
        PyMem_Free(self.watched)

    cdef object new_state(self):
        return bytearray((<const char*>self.pieces)[:(self.piece_count + 1) * sizeof(Piece)])

    cdef Register* inherited(self, Block* block) noexcept nogil:
        """The register, null or failed wherever a part is."""
        cdef Register* out = cleared(&block.registers[self.out])
        cdef int i
        for i in range(self.watched_count):
            if block.registers[self.watched[i]].status:
                inherit(out, &block.registers[self.watched[i]], block.rows)
        return out

    cdef int64_t measure(self, Block* block) noexcept nogil:
        """Sets the register's lengths and status, and gives the size of the block's text."""
        cdef Register* out = self.inherited(block)
        cdef int32_t* lengths = out.lengths
        cdef int64_t* sizes = out.values
        cdef const int32_t* more
        cdef int64_t total
        cdef int i, row, rows = block.rows
        total = -1 if out.status else measure_short(self, block, <uint32_t*>lengths)
        if total >= 0:
            return total
        total = 0
        for row in range(rows):
            sizes[row] = self.fixed_length
        for i in range(self.value_count):
            more = block.registers[self.watched[i]].lengths
            for row in range(rows):
                sizes[row] += more[row]
        for row in range(rows):
            total += sizes[row]
            lengths[row] = <int32_t>sizes[row]
        if out.status or total > self.limit:
            for row in range(rows):
                if sizes[row] > self.limit:
                    mark(out, row, rows, FAILED)
                if out.status and out.status[row]:
                    total -= sizes[row]
                    lengths[row] = 0
        return total

    cdef Piece* pieces_of(self, Block* block) noexcept nogil:
        cdef Piece* pieces = <Piece*>bytearray_data(<PyObject*>block.states[self.out])
        cdef int i
        for i in range(self.piece_count):
            if pieces[i].origin >= 0:
                pieces[i].source = <const uint8_t*>block.registers[pieces[i].origin].values
                pieces[i].lengths = block.registers[pieces[i].origin].lengths
        return pieces

    cdef void write(self, Block* block, uint8_t* to) noexcept nogil:
        """Writes the rows that were measured end to end, and up to PADDING bytes more."""
        cdef const uint8_t* skipped = block.registers[self.out].status
        write_rows(to, self.pieces_of(block), self.piece_count, block.rows, skipped, block.portable)

    cdef int64_t measure_total(self, Block* block, bint* are_narrow) noexcept nogil:
        """As `measure`, with no lengths, which `write_with_ends` finds. Gives -1 if that cannot write the block."""
        cdef Register* out = self.inherited(block)
        cdef const uint8_t* skipped = out.status
        cdef uint32_t total = 0, all_lengths = 0, kept = 0
        cdef const uint32_t* lengths
        cdef Py_ssize_t i, row, rows = block.rows
        if not (self.value_count or skipped) or not are_few(self.pieces, self.piece_count, block.portable):
            return -1
        for i in range(self.value_count):
            lengths = <const uint32_t*>block.registers[self.watched[i]].lengths
            for row in range(rows):
                total += lengths[row]
                all_lengths |= lengths[row]
            for row in range(rows if skipped else 0):
                total -= lengths[row] & -<uint32_t>(skipped[row] != 0)
        for row in range(rows if skipped else 0):
            kept += not skipped[row]
        if skipped and self.fixed_length + <int64_t>all_lengths * self.value_count > OVERRUN - PADDING:
            return -1
        are_narrow[0] = all_lengths <= 16
        return total + self.fixed_length * (kept if skipped else rows) if is_short(self, all_lengths, rows) else -1

    cdef void write_with_ends(
        self, Block* block, uint8_t* text, int32_t start, int32_t* ends, bint are_narrow
    ) noexcept nogil:
        cdef const uint8_t* skipped = block.registers[self.out].status
        write_few_with_ends(text, start, ends, self.pieces_of(block), self.piece_count, block.rows, are_narrow, skipped)

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t total = self.measure(block)
        cdef Register out = block.registers[self.out]
        cdef Py_ssize_t row
        if is_over_budget(block, total):
            return TOO_MANY_ROWS
        cdef uint8_t* to = arena_take(&block.arena, total)
        self.write(block, to)
        for row in range(block.rows):
            out.values[row] = <intptr_t>to
            to += out.lengths[row]
        block.registers[self.out].is_packed = True
        return DONE
