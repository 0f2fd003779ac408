"""Kernels over a table of constants: they find a key's position in it, or take the value at a position."""

from array import array
from itertools import accumulate, pairwise

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from .registers cimport BLOCK_ROWS, DONE, PADDING, TEXT, Block, Kernel, Register, set_text, strict_result, text_of
from .vectors cimport MASKS, load64


cdef extern from "vectors.h" nogil:
    void prefetch "sm_prefetch"(const void* address)


cdef enum:
    HEAD = 16  # the bytes of a key that its entry holds
    FEW_KEYS = 2048


cdef struct Entry:
    uint64_t front  # an integer, or with `back` the head of a text, with zeros after its end
    uint64_t back
    int32_t length  # -1 for an integer
    const uint8_t* text


cdef inline Entry entry_of_text(const uint8_t* text, int32_t length) noexcept nogil:
    cdef const uint8_t* mask = MASKS + 32 - min(length, <int32_t>HEAD)
    return Entry(load64(text) & load64(mask), load64(text + 8) & load64(mask + 8), length, text)


cdef inline uint64_t hash_of(const Entry* key) noexcept nogil:
    """Only its high bits are well mixed."""
    cdef uint64_t mixed = key.front * 0xD6E8FEB86659FD93ULL + key.back * 0xC2B2AE3D27D4EB4FULL
    cdef int32_t position = HEAD
    while position < key.length:
        mixed = ((mixed ^ mixed >> 32) + load64(key.text + min(position, key.length - 8))) * 0x9E3779B97F4A7C15ULL
        position += 8
    return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline bint is_same(const Entry* one, const Entry* other) noexcept nogil:
    if (one.front ^ other.front) | (one.back ^ other.back) | <uint32_t>(one.length ^ other.length):
        return False
    return one.length <= HEAD or memcmp(one.text + HEAD, other.text + HEAD, one.length - HEAD) == 0


cdef tuple packed(texts):
    """The UTF-8 of all, end to end and padded, and the offset of each."""
    encoded = [text.encode() for text in texts]
    return b"".join([*encoded, bytes(PADDING)]), array("q", accumulate(map(len, encoded), initial=0)).tobytes()


@cython.final
cdef class Lookup(Kernel):
    """The position of the first key that equals the argument, or -1. A key is text or an integer; None equals nothing.

    The slots are sparse, since each collision is a branch that the CPU cannot predict.
    """

    cdef Entry* entries  # by position, from 1
    cdef uint32_t* slots  # a position, or 0
    cdef uint32_t mask
    cdef int shift
    cdef bytes text

    def __init__(self, int out, args, keys):
        Kernel.__init__(self, out, args)
        cdef int bits = (len(keys) * (32 if len(keys) <= FEW_KEYS else 4)).bit_length() or 1
        cdef bytes offsets
        cdef const int64_t* starts
        cdef uint32_t* slot
        cdef Entry* entry
        cdef int32_t i
        self.entries = <Entry*>PyMem_Calloc(len(keys) + 1, sizeof(Entry))
        self.slots = <uint32_t*>PyMem_Calloc(<size_t>1 << bits, sizeof(uint32_t))
        if not self.entries or not self.slots:
            raise MemoryError()
        self.mask, self.shift = (<uint64_t>1 << bits) - 1, 64 - bits
        self.text, offsets = packed([key if isinstance(key, str) else "" for key in keys])
        starts = <const int64_t*><const char*>offsets
        for i, key in enumerate(keys):
            entry = &self.entries[i + 1]
            if isinstance(key, str):
                entry[0] = entry_of_text(<const uint8_t*>self.text + starts[i], starts[i + 1] - starts[i])
            elif key is not None:
                entry[0] = Entry(<uint64_t><int64_t>key, 0, -1, NULL)
            else:
                continue
            slot = self.slot(entry, hash_of(entry) >> self.shift)
            slot[0] = slot[0] or i + 1

    def __dealloc__(self):
        PyMem_Free(self.entries)
        PyMem_Free(self.slots)

    cdef inline uint32_t* slot(self, const Entry* key, uint32_t first) noexcept nogil:
        while self.slots[first] and not is_same(&self.entries[self.slots[first]], key):
            first = (first + 1) & self.mask
        return &self.slots[first]

    cdef int run(self, Block* block) except -1 nogil:
        """Each pass asks for the memory that the next one reads, so that a large table costs little more."""
        cdef int64_t* out = strict_result(self, block).values
        cdef Register source = block.registers[self.a]
        cdef const uint32_t* slots = self.slots
        cdef const Entry* entries = self.entries
        cdef const Entry* entry
        cdef Entry keys[BLOCK_ROWS]
        cdef uint32_t firsts[BLOCK_ROWS]
        cdef uint64_t differs
        cdef int row, rows = block.rows, shift = self.shift
        for row in range(rows):
            if source.type == TEXT:
                keys[row] = entry_of_text(text_of(&source, row), source.lengths[row])
            else:
                keys[row] = Entry(<uint64_t>source.values[row], 0, -1, NULL)
            firsts[row] = hash_of(&keys[row]) >> shift
            prefetch(&slots[firsts[row]])
        for row in range(rows):
            out[row] = slots[firsts[row]]
            prefetch(&entries[out[row]])
        for row in range(rows):
            entry = &entries[out[row]]
            differs = (entry.front ^ keys[row].front) | (entry.back ^ keys[row].back)
            differs |= <uint32_t>(entry.length ^ keys[row].length) | (entry.length > HEAD)
            if differs * (out[row] != 0):
                out[row] = self.slot(&keys[row], firsts[row])[0]
            out[row] -= 1
        return DONE


@cython.final
cdef class Pick(Kernel):
    """The value at a position. The values are all texts, all floats, or all integers or booleans."""

    cdef bytes text, numbers  # a text's number is its offset, and in the low 32 bits its length
    cdef const uint8_t* characters
    cdef const int64_t* values
    cdef uint64_t count

    def __init__(self, int out, args, values):
        Kernel.__init__(self, out, args)
        if isinstance(values[0], str):
            distinct = list(dict.fromkeys(values))  # a large table mostly has few, which then stay in the cache
            self.text, offsets = packed(distinct)
            bounds = pairwise(memoryview(offsets).cast("q"))
            places = dict(zip(distinct, [start << 32 | (end - start) for start, end in bounds]))
            self.numbers = array("q", map(places.get, values)).tobytes()
            self.characters = self.text
        else:
            self.numbers = array("d" if isinstance(values[0], float) else "q", values).tobytes()
        self.values, self.count = <const int64_t*><const char*>self.numbers, len(values)

    cdef int run(self, Block* block) except -1 nogil:
        """A position outside the table gives the first value, so that a key which is absent costs no branch."""
        cdef Register out = strict_result(self, block)[0]
        cdef const int64_t* positions = block.registers[self.a].values
        cdef const int64_t* values = self.values
        cdef const uint8_t* characters = self.characters
        cdef uint64_t position, count = self.count
        cdef int row
        for row in range(block.rows):
            position = <uint64_t>positions[row] * (<uint64_t>positions[row] < count)
            if characters:
                set_text(&out, row, characters + (values[position] >> 32), <int32_t>values[position])
            else:
                out.values[row] = values[position]
        return DONE


@cython.final
cdef class Bisect(Kernel):
    """How many of some sorted integers are at most the argument."""

    cdef bytes owner
    cdef const int64_t* bounds
    cdef int64_t count

    def __init__(self, int out, args, bounds):
        Kernel.__init__(self, out, args)
        self.owner = array("q", bounds).tobytes()
        self.bounds, self.count = <const int64_t*><const char*>self.owner, len(bounds)

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef const int64_t* values = block.registers[self.a].values
        cdef const int64_t* bounds = self.bounds
        cdef int64_t half, left = self.count
        cdef int row, rows = block.rows
        for row in range(rows):
            out[row] = 0
        while left:
            half = (left + 1) // 2
            for row in range(rows):
                out[row] += half * (bounds[out[row] + half - 1] <= values[row])
            left -= half
        return DONE
