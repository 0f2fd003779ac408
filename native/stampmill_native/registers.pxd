# Registers hold one value for each row of a block, and kernels fill them.
#
# Two rules spare the kernels their checks:
# - A row that is null or failed still holds a harmless value of its type, so kernels run over all rows.
# - PADDING bytes may be read past the end of any text.

from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset


cdef enum:
    BLOCK_ROWS = 256
    PADDING = 32
    SCRATCH_BUDGET = 67108864  # bytes of text that a block of several rows may make on the way

cdef enum:  # what a kernel returns; -1 is a Python exception
    DONE = 0
    TOO_MANY_ROWS = 1  # the block's texts are too large to hold: run smaller blocks, or if it is one row, fail it

cpdef enum Status:  # bits; the highest that is set counts
    FINE = 0
    NULL_VALUE = 1  # the language's null
    MISSING = 2  # a null cell
    FAILED = 4

cpdef enum Tag:
    BOOL
    INT
    DOUBLE
    TEXT
    INSTANT
    ZONE
    OBJECT
    ANY
    STAMP  # 16 bytes a row, which start with yyyyMMddHHmmss


cdef struct Register:
    # What readers see. These may point into another register or into an Arrow buffer.
    int64_t* values  # a text's address; a double's bits
    int32_t* lengths
    uint8_t* tags
    uint8_t* status  # NULL when every row is fine
    bint is_packed  # its texts lie end to end, so they can be searched as one
    # The register's own storage.
    int64_t* own_values
    int32_t* own_lengths
    uint8_t* own_tags
    uint8_t* own_status
    Tag type
    bint is_constant  # every row of every block has the same value


cdef struct Arena:
    uint8_t* next
    int64_t room
    void* newest  # each chunk starts with the address of the one before
    int64_t size


cdef struct Block:
    Register* registers
    void** states  # by register: what a kernel's `new_state` made
    int rows
    Arena arena
    int64_t held_elsewhere  # bytes of text that kernels have put in their own states for this block
    const uint8_t* empty  # padded text of no length
    bint portable


cdef class Kernel:
    cdef readonly int out
    cdef int a, b, c

    cdef object new_state(self)
    cdef int run(self, Block* block) except -1 nogil


# A register that points to one of these is known to be true, or false, without a look at its rows.
cdef int64_t ALL_TRUE[BLOCK_ROWS]
cdef int64_t ALL_FALSE[BLOCK_ROWS]

cdef int out_of_memory() except -1 with gil
cdef uint8_t* arena_grow(Arena* arena, int64_t size) except NULL nogil
cdef void arena_reset(Arena* arena) noexcept nogil
cdef void arena_free(Arena* arena) noexcept nogil
cdef void inherit(Register* out, const Register* source, int rows) noexcept nogil


cdef inline uint8_t* arena_take(Arena* arena, int64_t size) except NULL nogil:
    """Room for `size` bytes, which may be overrun by PADDING."""
    cdef uint8_t* taken = arena.next
    if size + PADDING > arena.room:
        return arena_grow(arena, size)
    arena.next += size
    arena.room -= size
    return taken


cdef inline bint is_over_budget(const Block* block, int64_t more) noexcept nogil:
    return block.rows > 1 and block.arena.size + block.held_elsewhere + more > SCRATCH_BUDGET


cdef inline Register* cleared(Register* out) noexcept nogil:
    out.values = out.own_values
    out.lengths = out.own_lengths
    out.tags = out.own_tags
    out.status = NULL
    out.is_packed = False
    return out


cdef inline Register* strict_result(Kernel kernel, Block* block) noexcept nogil:
    """The kernel's register, null or failed wherever an argument is."""
    cdef Register* out = cleared(&block.registers[kernel.out])
    if block.registers[kernel.a].status:
        inherit(out, &block.registers[kernel.a], block.rows)
    if kernel.b >= 0 and block.registers[kernel.b].status:
        inherit(out, &block.registers[kernel.b], block.rows)
    if kernel.c >= 0 and block.registers[kernel.c].status:
        inherit(out, &block.registers[kernel.c], block.rows)
    return out


cdef inline uint8_t status_of(const Register* register, int row) noexcept nogil:
    return register.status[row] if register.status else 0


cdef inline uint8_t all_statuses(const uint8_t* status, Py_ssize_t rows) noexcept nogil:
    cdef uint8_t statuses = 0
    cdef Py_ssize_t row
    for row in range(rows if status else 0):
        statuses |= status[row]
    return statuses


cdef inline void mark(Register* out, int row, int rows, uint8_t status) noexcept nogil:
    """A row that is null already stays so: its harmless value is no cause to fail."""
    if not out.status:
        out.status = out.own_status
        memset(out.status, 0, rows)
    if not out.status[row]:
        out.status[row] = status


cdef inline void fail(Register* out, int row, int rows) noexcept nogil:
    """For a register of any type but text."""
    mark(out, row, rows, FAILED)
    out.values[row] = 0


cdef inline const uint8_t* text_of(const Register* register, int row) noexcept nogil:
    return <const uint8_t*><intptr_t>register.values[row]


cdef inline int64_t packed_size(const Register* texts, int rows) noexcept nogil:
    return text_of(texts, rows - 1) + texts.lengths[rows - 1] - text_of(texts, 0)


cdef inline void set_text(Register* out, int row, const uint8_t* text, int64_t length) noexcept nogil:
    out.values[row] = <intptr_t>text
    out.lengths[row] = <int32_t>length


cdef inline void blank(Block* block, Register* out, int row, uint8_t status) noexcept nogil:
    """Makes a row of any type null or failed."""
    mark(out, row, block.rows, status)
    set_text(out, row, block.empty if out.type == TEXT else NULL, 0)
    out.tags[row] = INT


cdef inline void note_truths(Register* out, int64_t count, int rows) noexcept nogil:
    """`count` of the register's rows are true."""
    if count == 0 or count == rows:
        out.values = &ALL_TRUE[0] if count else &ALL_FALSE[0]


cdef inline bint is_wanted(const Block* block, int mask, int row) noexcept nogil:
    """Whether a costly kernel runs for the row. With no mask, it runs for all."""
    return mask < 0 or (block.registers[mask].values[row] and not status_of(&block.registers[mask], row))


cdef inline double as_double(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline int64_t double_bits(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline int64_t floor_div(int64_t value, int64_t positive) noexcept nogil:
    cdef uint64_t sign = 0 - <uint64_t>(value < 0)
    return <int64_t>((<uint64_t>value ^ sign) // <uint64_t>positive ^ sign)
