"""A Plan is the flat array of kernels, and never changes. A Frame is the memory to run it in, for one thread."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from .cells cimport Cell, cell_of, store
from .registers cimport (BLOCK_ROWS, BOOL, DONE, PADDING, STAMP, TOO_MANY_ROWS, Register, arena_free, arena_reset,
                         cleared, note_truths)


cdef enum:
    REGISTER_BYTES_IN_CACHE = 524288
    FEWEST_BLOCK_ROWS = 8

cdef uint8_t NO_TEXT[PADDING]


@cython.final
cdef class Plan:
    """`types` has each register's Tag. A constant is (register, status, tag, payload).

    `inputs` has each input's register, or -1 if nothing reads it. `outputs` are Emit kernels, which are not run in
    turn but write straight to where their text is wanted. A row that makes more than `row_budget` bytes of text on
    the way fails. `portable` turns the vector instructions off.
    """

    def __init__(self, types, constants, inputs, kernels, outputs, int64_t row_budget, bint portable):
        self.types, self.constants, self.inputs = list(types), list(constants), list(inputs)
        self.kernels, self.outputs, self.portable = list(kernels), list(outputs), portable
        self.row_budget, self.block_rows = row_budget, BLOCK_ROWS
        while self.block_rows > FEWEST_BLOCK_ROWS and 16 * self.block_rows * len(self.types) > REGISTER_BYTES_IN_CACHE:
            self.block_rows //= 2


cdef void* allocated(size_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(count + 1, size)
    if not memory:
        raise MemoryError()
    return memory


cdef void** borrowed(list objects) except NULL:
    cdef void** addresses = <void**>allocated(len(objects), sizeof(void*))
    for i, item in enumerate(objects):
        addresses[i] = <void*>item
    return addresses


@cython.final
cdef class Frame:
    def __cinit__(self, Plan plan, int capacity):
        cdef Kernel kernel
        self.plan, self.capacity = plan, capacity
        self.kernels, self.kernel_count = borrowed(plan.kernels), len(plan.kernels)
        self.outputs, self.output_count = borrowed(plan.outputs), len(plan.outputs)
        self.inputs, self.input_count = <int*>allocated(len(plan.inputs), sizeof(int)), len(plan.inputs)
        for i, register in enumerate(plan.inputs):
            self.inputs[i] = register
        self.states = [None] * len(plan.types)
        for kernel in plan.kernels + plan.outputs:
            self.states[kernel.out] = kernel.new_state()
        self.block.states = borrowed(self.states)
        self.block.empty, self.block.portable, self.block.rows = NO_TEXT, plan.portable, capacity
        lay_out_registers(self)
        for register, status, tag, payload in plan.constants:
            fill_constant(self, register, status, tag, payload)

    def __dealloc__(self):
        arena_free(&self.block.arena)
        arena_free(&self.constant_texts)
        PyMem_Free(self.block.registers)
        PyMem_Free(self.block.states)
        PyMem_Free(self.storage)
        PyMem_Free(self.kernels)
        PyMem_Free(self.outputs)
        PyMem_Free(self.inputs)

    cdef void start(self, int rows) noexcept nogil:
        """Begins a block. The caller then fills the inputs' registers."""
        self.block.rows, self.block.held_elsewhere = rows, 0
        arena_reset(&self.block.arena)

    cdef int compute(self) except -1 nogil:
        cdef int i, outcome
        for i in range(self.kernel_count):
            outcome = (<Kernel>self.kernels[i]).run(&self.block)
            if outcome != DONE:
                return outcome
            if self.block.arena.size + self.block.held_elsewhere > self.plan.row_budget:
                return TOO_MANY_ROWS
        return DONE


cdef int lay_out_registers(Frame frame) except -1:
    cdef list types = frame.plan.types
    cdef size_t rows = (frame.capacity + 7) // 8 * 8  # keeps every array aligned, and in whole words
    cdef Register* register
    frame.block.registers = <Register*>allocated(len(types), sizeof(Register))
    frame.storage = allocated(14 * len(types) + 8 * types.count(STAMP), rows)
    cdef uint8_t* free = <uint8_t*>frame.storage
    for i, tag in enumerate(types):
        register = &frame.block.registers[i]
        register.type = tag
        register.own_values = <int64_t*>free
        free += rows * (16 if register.type == STAMP else 8)
        register.own_lengths = <int32_t*>free
        register.own_tags, register.own_status = free + 4 * rows, free + 5 * rows
        free += 6 * rows
        cleared(register)
    return 0


cdef int fill_constant(Frame frame, int register, int status, int tag, object payload) except -1:
    cdef Cell cell = Cell(0, 0, 0, status) if status else cell_of(tag, payload, &frame.constant_texts)
    cdef int row
    frame.block.registers[register].is_constant = not status
    for row in range(frame.capacity):
        store(&frame.block, &frame.block.registers[register], row, &cell)
    if frame.block.registers[register].type == BOOL and not status:
        note_truths(&frame.block.registers[register], cell.value, 1)
    return 0
