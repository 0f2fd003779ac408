"""The op that calls Python, once for each distinct set of arguments. Known arguments need no GIL."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy, memset

from .cells cimport Cell, cell_of, payload_of
from .declining cimport DECLINED
from .registers cimport (ALL_FALSE, ANY, BLOCK_ROWS, DONE, FAILED, INT, OBJECT, TEXT, TOO_MANY_ROWS, Arena, Block,
                         Kernel, Register, all_statuses, arena_free, arena_take, blank, cleared, is_over_budget,
                         is_wanted, set_text, status_of, text_of)
from .vectors cimport MASKS, load64


cdef enum:
    FIRST_SLOTS = 64
    SLOTS_PER_ENTRY = 16  # sparse, as each collision is a branch that the CPU cannot predict
    MOST_ANSWERS = 65536  # a memo that has grown past either of these starts anew
    MOST_BYTES = 4194304


cdef struct Key:
    uint64_t head[4]  # the first 32 bytes, with zeros after the end
    const uint8_t* bytes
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


cdef inline uint64_t hash_of_head(const Key* key) noexcept nogil:
    """Only the high bits of a hash are well mixed."""
    cdef uint64_t front = key.head[0] * 0xD6E8FEB86659FD93ULL + key.head[1] * 0xC2B2AE3D27D4EB4FULL
    return front + key.head[2] * 0xFF51AFD7ED558CCDULL + key.head[3] * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t hash_of(const Key* key) noexcept nogil:
    cdef uint64_t mixed = hash_of_head(key)
    cdef int64_t position = 32
    while position < key.length:
        mixed = ((mixed ^ mixed >> 32) + load64(key.bytes + min(position, key.length - 8))) * 0x9E3779B97F4A7C15ULL
        position += 8
    return mixed


cdef inline uint64_t difference_of_heads(const Key* one, const Key* other) noexcept nogil:
    cdef uint64_t difference = one.length ^ other.length
    cdef int i
    for i in range(4):
        difference |= one.head[i] ^ other.head[i]
    return difference


cdef inline bint is_same(const Key* one, const Key* other) noexcept nogil:
    if difference_of_heads(one, other):
        return False
    return one.length <= 32 or memcmp(one.bytes, other.bytes, one.length) == 0


@cython.final
cdef class Memo:
    """A frame's answers. It keeps their objects alive, and the arguments' too, whose addresses are in the keys."""

    cdef Entry* entries  # the first is not used
    cdef uint32_t* slots  # an entry's index, or 0
    cdef uint32_t mask, count
    cdef int shift  # leaves as many of a hash's bits as index the slots
    cdef Arena arena
    cdef list kept

    def __cinit__(self):
        self.clear()

    def __dealloc__(self):
        free(self.entries)
        free(self.slots)
        arena_free(&self.arena)

    cdef int clear(self) except -1 with gil:
        self.count = 0
        self.resize(FIRST_SLOTS)
        self.kept = []
        arena_free(&self.arena)
        return 0

    cdef int resize(self, uint32_t slot_count) except -1:
        cdef Entry* entries = <Entry*>realloc(self.entries, (slot_count // SLOTS_PER_ENTRY + 1) * sizeof(Entry))
        cdef uint32_t* slots = <uint32_t*>calloc(slot_count, sizeof(uint32_t)) if entries else NULL
        cdef uint32_t index
        if entries:
            self.entries = entries
        if not slots:
            raise MemoryError()
        memset(entries, 0, sizeof(Entry))
        free(self.slots)
        self.slots, self.mask, self.shift = slots, slot_count - 1, 65 - int(slot_count).bit_length()
        for index in range(1, self.count + 1):
            self.slot(&entries[index].key)[0] = index
        return 0

    cdef inline uint32_t* slot(self, const Key* key) noexcept nogil:
        cdef uint32_t i = hash_of(key) >> self.shift
        while self.slots[i] and not is_same(&self.entries[self.slots[i]].key, key):
            i = (i + 1) & self.mask
        return &self.slots[i]

    cdef void find_all(self, const Register* keys, Py_ssize_t rows, uint32_t* found) noexcept nogil:
        """The entry of each short key that is in its first slot, else 0. That needs no branch."""
        cdef Register texts = keys[0]
        cdef const uint32_t* slots = self.slots
        cdef const Entry* entries = self.entries
        cdef int shift = self.shift
        cdef uint32_t index
        cdef Py_ssize_t row
        cdef Key key
        for row in range(rows):
            key = key_of(text_of(&texts, row), texts.lengths[row])
            index = slots[hash_of_head(&key) >> shift]
            found[row] = index * (difference_of_heads(&entries[index].key, &key) == 0) * (key.length <= 32)

    cdef uint32_t add(self, Key key, Cell answer) except 0:
        if self.count == (self.mask + 1) // SLOTS_PER_ENTRY:
            self.resize((self.mask + 1) * 2)
        key.bytes = <const uint8_t*>memcpy(arena_take(&self.arena, key.length), key.bytes, key.length)
        self.count += 1
        self.entries[self.count] = Entry(key, answer)
        self.slot(&key)[0] = self.count
        return self.count


@cython.final
cdef void blank_all(Block* block, Register* out) noexcept nogil:
    """For a block in which no branch has chosen the call."""
    cdef Register to = out[0]
    cdef const uint8_t* harmless = block.empty if out.type == TEXT else NULL
    cdef Py_ssize_t row
    for row in range(block.rows):
        set_text(&to, row, harmless, 0)
    memset(out.tags, INT, block.rows)
    out.status = <uint8_t*>memset(out.own_status, FAILED, block.rows)


cdef class Call(Kernel):
    """`function` takes a list of (status, tag, payload) and gives one. It sees only the statuses in `taken`.

    If `attempt` is a register, that holds the answers already, and `function` is asked only for the rows it declined.
    """

    cdef object function
    cdef int* args
    cdef int arg_count, mask, attempt
    cdef uint8_t taken

    def __init__(self, int out, args, function, uint8_t taken, int mask, int attempt):
        Kernel.__init__(self, out, args)
        self.attempt = attempt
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
        if self.attempt < 0 and self.mask >= 0 and block.registers[self.mask].values == ALL_FALSE:
            blank_all(block, cleared(&block.registers[self.out]))
            return DONE
        if self.attempt < 0:
            return self.answer_all(block, <Memo>block.states[self.out])
        cdef const Register* attempt = &block.registers[self.attempt]
        cdef Register* out = &block.registers[self.out]
        cdef int row
        if not all_statuses(attempt.status, block.rows) & DECLINED:
            out.values, out.lengths, out.tags = attempt.values, attempt.lengths, attempt.tags
            out.status, out.is_packed = attempt.status, attempt.is_packed
            return DONE
        if self.answer_all(block, <Memo>block.states[self.out]) != DONE:
            return TOO_MANY_ROWS
        for row in range(block.rows):
            if attempt.status[row] != DECLINED:  # it was skipped, so `out` has statuses
                out.values[row], out.lengths[row] = attempt.values[row], attempt.lengths[row]
                out.tags[row], out.status[row] = attempt.tags[row], attempt.status[row]
        return DONE

    cdef inline bint is_asked(self, const Block* block, int row) noexcept nogil:
        if self.attempt >= 0 and block.registers[self.attempt].status[row] != DECLINED:
            return False
        return is_wanted(block, self.mask, row)

    cdef int answer_all(self, Block* block, Memo memo) except -1 nogil:
        cdef Register* out = cleared(&block.registers[self.out])
        cdef Register to, keys = block.registers[self.a]
        cdef int64_t key_addresses[BLOCK_ROWS]
        cdef int32_t key_lengths[BLOCK_ROWS]
        cdef uint32_t found[BLOCK_ROWS]
        cdef uint32_t index
        cdef Cell answer
        cdef Key key
        cdef int row, rows = block.rows
        if memo.count > MOST_ANSWERS or memo.arena.size > MOST_BYTES:
            memo.clear()
        self.skip_rows(block, out)
        to = out[0]
        if self.arg_count > 1 or keys.type != TEXT or self.taken:  # else the one text is its own key
            keys.values, keys.lengths = key_addresses, key_lengths
            if self.write_keys(block, out, &keys) != DONE:
                return TOO_MANY_ROWS
        memo.find_all(&keys, rows, found)
        for row in range(rows):
            if to.status and to.status[row]:
                continue
            index = found[row]
            if not index:
                key = key_of(text_of(&keys, row), keys.lengths[row])
                index = memo.slot(&key)[0]
            if not index:
                if is_over_budget(block, memo.arena.size):
                    return TOO_MANY_ROWS
                index = self.ask(block, row, memo, text_of(&keys, row), keys.lengths[row])
            answer = memo.entries[index].answer
            if answer.status:
                blank(block, out, row, answer.status)
            else:
                to.values[row], to.lengths[row], to.tags[row] = answer.value, answer.length, answer.tag
        return DONE

    cdef void skip_rows(self, Block* block, Register* out) noexcept nogil:
        """Settles the rows that no branch chose, and those with a null or a failure that the function does not take."""
        cdef bint may_skip = self.mask >= 0 or self.attempt >= 0
        cdef uint8_t status
        cdef int i, row
        for i in range(self.arg_count):
            may_skip |= block.registers[self.args[i]].status != NULL
        for row in range(block.rows if may_skip else 0):
            status = self.absence(block, row) if self.is_asked(block, row) else <uint8_t>FAILED
            if status & ~self.taken:
                blank(block, out, row, status)

    cdef int write_keys(self, Block* block, const Register* out, Register* keys) except -1 nogil:
        cdef int64_t length
        cdef int row
        for row in range(block.rows):
            set_text(keys, row, block.empty, 0)
            if not status_of(out, row):
                length = self.key_length(block, row)
                if is_over_budget(block, length):
                    return TOO_MANY_ROWS
                set_text(keys, row, self.write_key(block, row, arena_take(&block.arena, length)), length)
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

    cdef uint32_t ask(self, Block* block, int row, Memo memo, const uint8_t* key, int64_t length) except 0 with gil:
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
        block.held_elsewhere += answer.length
        return memo.add(key_of(key, length), answer)


cdef inline uint8_t tag_of(const Register* register, int row) noexcept nogil:
    """ANY stands for a null."""
    if status_of(register, row):
        return ANY
    return register.tags[row] if register.type == ANY else <uint8_t>register.type
