"""The op that calls Python, once for each distinct set of arguments. Known arguments need no GIL."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy

from .cells cimport Cell, cell_of, payload_of, store
from .registers cimport (ANY, DONE, FAILED, OBJECT, SCRATCH_BUDGET, TEXT, TOO_MANY_ROWS, Arena, Block,
                         Kernel, Register, arena_free, arena_take, blank, cleared, is_over_budget, is_wanted,
                         status_of, text_of)
from .vectors cimport MASKS, load64


cdef enum:
    FIRST_SLOTS = 16
    MOST_ANSWERS = 65536  # a memo that has grown past either of these starts anew
    MOST_BYTES = 4194304


cdef struct Key:
    uint64_t head[4]  # the first 32 bytes, with zeros after the end
    const uint8_t* bytes  # NULL in an empty slot
    int64_t length


cdef struct Entry:
    Key key
    Cell answer


cdef inline Key key_of(const uint8_t* text, int64_t length) noexcept nogil:
    cdef const uint8_t* mask = MASKS + 32 - min(length, 32)
    cdef Key key
    cdef int i
    for i in range(4):
        key.head[i] = load64(text + 8 * i) & load64(mask + 8 * i)
    key.bytes, key.length = text, length
    return key


cdef inline uint64_t hash_of(const Key* key) noexcept nogil:
    cdef uint64_t odd = 0x9E3779B97F4A7C15ULL
    cdef uint64_t mixed = key.head[0] * 0xD6E8FEB86659FD93ULL + key.head[1] * 0xC2B2AE3D27D4EB4FULL
    cdef int64_t position = 32
    mixed += key.head[2] * 0xFF51AFD7ED558CCDULL + key.head[3] * odd + key.length
    while position < key.length:
        mixed = (mixed ^ mixed >> 32) * odd + load64(key.bytes + min(position, key.length - 8))
        position += 8
    return (mixed ^ mixed >> 32) * odd >> 32


cdef inline bint is_same(const Key* one, const Key* other) noexcept nogil:
    cdef uint64_t difference = one.length ^ other.length
    cdef int i
    for i in range(4):
        difference |= one.head[i] ^ other.head[i]
    return not difference and (one.length <= 32 or memcmp(one.bytes, other.bytes, one.length) == 0)


@cython.final
cdef class Memo:
    """A frame's answers. It keeps their objects alive, and the arguments' too, whose addresses are in the keys."""

    cdef Entry* entries
    cdef uint64_t mask
    cdef int64_t count
    cdef Arena arena
    cdef list kept

    def __cinit__(self):
        self.clear()

    def __dealloc__(self):
        free(self.entries)
        arena_free(&self.arena)

    cdef int clear(self) except -1 with gil:
        self.count = 0
        self.resize(FIRST_SLOTS)
        self.kept = []
        arena_free(&self.arena)
        return 0

    cdef int resize(self, uint64_t slots) except -1:
        cdef Entry* old = self.entries
        cdef Entry* new = <Entry*>calloc(slots, sizeof(Entry))
        cdef uint64_t i, old_slots = self.mask + 1 if self.count else 0
        if not new:
            raise MemoryError()
        self.entries, self.mask = new, slots - 1
        for i in range(old_slots):
            if old[i].key.bytes:
                self.slot(&old[i].key)[0] = old[i]
        free(old)
        return 0

    cdef inline Entry* slot(self, const Key* key) noexcept nogil:
        cdef uint64_t i = hash_of(key) & self.mask
        while not is_same(&self.entries[i].key, key) and self.entries[i].key.bytes:
            i = (i + 1) & self.mask
        return &self.entries[i]

    cdef Entry* add(self, Key key, Cell answer) except NULL:
        # A small table is kept sparse, as each collision is a branch that the CPU cannot predict.
        if <uint64_t>self.count * (16 if self.count < 1024 else 2) > self.mask:
            self.resize((self.mask + 1) * 2)
        key.bytes = <const uint8_t*>memcpy(arena_take(&self.arena, key.length), key.bytes, key.length)
        cdef Entry* entry = self.slot(&key)
        entry.key, entry.answer = key, answer
        self.count += 1
        return entry


@cython.final
cdef class Call(Kernel):
    """`function` takes a list of (status, tag, payload) and gives one. It sees only the statuses in `taken`."""

    cdef object function
    cdef int* args
    cdef int arg_count, mask
    cdef uint8_t taken

    def __init__(self, int out, args, function, uint8_t taken, int mask):
        Kernel.__init__(self, out, args)
        self.function, self.taken, self.mask, self.arg_count = function, taken, mask, len(args)
        self.args = <int*>PyMem_Calloc(len(args) + 1, sizeof(int))
        if not self.args:
            raise MemoryError()
        for i, register in enumerate(args):
            self.args[i] = register

    def __dealloc__(self):
        PyMem_Free(self.args)

    cdef object new_state(self):
        return Memo()

    cdef int run(self, Block* block) except -1 nogil:
        return self.answer_all(block, <Memo>block.states[self.out])

    cdef int answer_all(self, Block* block, Memo memo) except -1 nogil:
        cdef Register* out = cleared(&block.registers[self.out])
        cdef Register first = block.registers[self.a]
        cdef bint is_one_text = self.arg_count == 1 and first.type == TEXT and not self.taken
        cdef bint all_rows_count = is_one_text and self.mask < 0 and not first.status
        cdef uint8_t status
        cdef Entry* entry
        cdef const uint8_t* text
        cdef int64_t length
        cdef Key key
        cdef int row
        if memo.count > MOST_ANSWERS or memo.arena.size > MOST_BYTES:
            memo.clear()
        for row in range(block.rows):
            if not all_rows_count:
                status = self.absence(block, row) if is_wanted(block, self.mask, row) else <uint8_t>FAILED
                if status & ~self.taken:
                    blank(block, out, row, status)
                    continue
                if is_over_budget(block, 0):
                    return TOO_MANY_ROWS
            if is_one_text:
                text, length = text_of(&first, row), first.lengths[row]
            else:
                length = self.key_length(block, row)
                text = self.write_key(block, row, arena_take(&block.arena, length))
            key = key_of(text, length)
            entry = memo.slot(&key)
            if not entry.key.bytes:
                if block.rows > 1 and memo.arena.size > SCRATCH_BUDGET:
                    return TOO_MANY_ROWS
                entry = self.ask(block, row, memo, text, length)
            if entry.answer.status:
                store(block, out, row, &entry.answer)
            else:
                out.values[row], out.lengths[row], out.tags[row] = entry.answer.value, entry.answer.length, entry.answer.tag
        return DONE

    cdef uint8_t absence(self, const Block* block, int row) noexcept nogil:
        cdef uint8_t status = 0
        cdef int i
        for i in range(self.arg_count):
            status |= status_of(&block.registers[self.args[i]], row)
        return status

    cdef int64_t key_length(self, const Block* block, int row) noexcept nogil:
        cdef int64_t length = 9 * self.arg_count
        cdef int i
        for i in range(self.arg_count):
            if tag_of(&block.registers[self.args[i]], row) == TEXT:
                length += block.registers[self.args[i]].lengths[row]
        return length

    cdef const uint8_t* write_key(self, const Block* block, int row, uint8_t* start) noexcept nogil:
        """For each argument: a byte for its type or its null, then its value or its text's length and bytes."""
        cdef const Register* arg
        cdef uint8_t* to = start
        cdef int i
        cdef int64_t word
        for i in range(self.arg_count):
            arg = &block.registers[self.args[i]]
            to[0] = tag_of(arg, row)
            word = 0 if status_of(arg, row) else arg.lengths[row] if to[0] == TEXT else arg.values[row]
            memcpy(to + 1, &word, 8)
            if to[0] == TEXT:
                memcpy(to + 9, text_of(arg, row), word)
                to += word
            to += 9
        return start

    cdef Entry* ask(self, Block* block, int row, Memo memo, const uint8_t* key, int64_t length) except NULL with gil:
        cdef const Register* arg
        cdef Cell answer = Cell(0, 0, 0, 0)
        cdef int i
        arguments = []
        for i in range(self.arg_count):
            arg = &block.registers[self.args[i]]
            payload = None if status_of(arg, row) else payload_of(arg, row)
            arguments.append((status_of(arg, row), tag_of(arg, row), payload))
            if tag_of(arg, row) == OBJECT:
                memo.kept.append(payload)
        answer.status, tag, payload = self.function(arguments)
        if not answer.status:
            answer = cell_of(tag, payload, &memo.arena)
            if tag == OBJECT:
                memo.kept.append(payload)
        return memo.add(key_of(key, length), answer)


cdef inline uint8_t tag_of(const Register* register, int row) noexcept nogil:
    """ANY stands for a null."""
    if status_of(register, row):
        return ANY
    return register.tags[row] if register.type == ANY else <uint8_t>register.type
