"""The op that joins a body's text over a range of child rows for each row."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, realloc

from .emit cimport Emit
from .frames cimport Frame, Plan
from .registers cimport (BLOCK_ROWS, DONE, FAILED, PADDING, SCRATCH_BUDGET, TOO_MANY_ROWS, Block, Kernel, Register,
                         cleared, is_over_budget, is_wanted, out_of_memory, set_text, status_of)


cdef struct Position:
    int parent
    int64_t done  # children of that parent


@cython.final
cdef class Workspace:
    """The body's frame, and the text of a block's rows, end to end."""

    cdef Frame frame
    cdef uint8_t* text
    cdef int64_t size, capacity
    cdef int64_t counts[BLOCK_ROWS]  # these four by parent
    cdef int64_t starts[BLOCK_ROWS]
    cdef int64_t sizes[BLOCK_ROWS]
    cdef uint8_t status[BLOCK_ROWS]
    cdef int parents[BLOCK_ROWS]  # these two by child
    cdef int64_t indexes[BLOCK_ROWS]

    def __dealloc__(self):
        free(self.text)

    cdef int reserve(self, int64_t more) except -1 nogil:
        cdef int64_t needed = self.size + more + PADDING
        cdef uint8_t* text
        if needed > self.capacity:
            text = <uint8_t*>realloc(self.text, needed + needed // 2)
            if not text:
                out_of_memory()
            self.text, self.capacity = text, needed + needed // 2
        return 0


@cython.final
cdef class JoinRange(Kernel):
    """The body's one output ends with the separator. Its inputs are the index, then `args[2:]`."""

    cdef Plan body
    cdef int* passed
    cdef int mask
    cdef bint descending
    cdef int64_t separator_length, most_children, limit

    def __init__(self, int out, args, Plan body, separator_length, descending, mask, most_children, limit):
        Kernel.__init__(self, out, args)
        self.body, self.separator_length, self.descending = body, separator_length, descending
        self.mask, self.most_children, self.limit = mask, most_children, limit
        self.passed = <int*>PyMem_Calloc(len(args), sizeof(int))
        if not self.passed:
            raise MemoryError()
        for i, register in enumerate(args[2:], 1):
            self.passed[i] = register

    def __dealloc__(self):
        PyMem_Free(self.passed)

    cdef object new_state(self):
        cdef Workspace space = Workspace()
        space.frame = Frame(self.body, self.body.block_rows)
        return space

    cdef int run(self, Block* block) except -1 nogil:
        return self.join_all(block, <Workspace>block.states[self.out])

    cdef int join_all(self, Block* block, Workspace space) except -1 nogil:
        cdef Position position = Position(0, 0), reached
        cdef int most = space.frame.capacity, children
        cdef int64_t total = 0
        space.size = 0
        space.reserve(0)
        self.count_children(block, space)
        while True:
            reached = position
            children = self.list_children(block, space, &reached, most)
            if not children:
                break
            self.pass_inputs(block, space, children)
            total = -1 if space.frame.compute() != DONE else (<Emit>space.frame.outputs[0]).measure(&space.frame.block)
            if total < 0 and children == 1:
                space.status[space.parents[0]] = FAILED
                continue
            if total < 0 or (total > SCRATCH_BUDGET and children > 1):
                most = max(1, children // 8)
                continue
            if is_over_budget(block, space.size + total):
                return TOO_MANY_ROWS
            space.reserve(total)
            self.append(space, <Emit>space.frame.outputs[0])
            position = reached
        block.held_elsewhere += space.size
        self.publish(block, space)
        return DONE

    cdef void count_children(self, const Block* block, Workspace space) noexcept nogil:
        cdef const Register* first = &block.registers[self.a]
        cdef const Register* last = &block.registers[self.b]
        cdef uint64_t span
        cdef int row
        for row in range(block.rows):
            space.counts[row] = space.starts[row] = space.sizes[row] = 0
            space.status[row] = status_of(first, row) | status_of(last, row)
            if not is_wanted(block, self.mask, row):
                space.status[row] = FAILED
            elif not space.status[row] and last.values[row] >= first.values[row]:
                span = <uint64_t>last.values[row] - <uint64_t>first.values[row]
                if span < <uint64_t>self.most_children:
                    space.counts[row] = span + 1
                else:
                    space.status[row] = FAILED

    cdef int list_children(self, const Block* block, Workspace space, Position* position, int most) noexcept nogil:
        cdef const int64_t* origins = block.registers[self.b if self.descending else self.a].values
        cdef int64_t step = -1 if self.descending else 1
        cdef int i, taken, children = 0
        while position.parent < block.rows and children < most:
            if position.done == space.counts[position.parent] or space.status[position.parent] & FAILED:
                position[0] = Position(position.parent + 1, 0)
                continue
            taken = <int>min(space.counts[position.parent] - position.done, <int64_t>(most - children))
            for i in range(taken):
                space.parents[children + i] = position.parent
                space.indexes[children + i] = origins[position.parent] + step * (position.done + i)
            children += taken
            position.done += taken
        return children

    cdef void pass_inputs(self, const Block* block, Workspace space, int children) noexcept nogil:
        cdef const Register* source
        cdef Register* to
        cdef int i, child, parent
        space.frame.start(children)
        if space.frame.inputs[0] >= 0:
            space.frame.block.registers[space.frame.inputs[0]].values = space.indexes
        for i in range(1, space.frame.input_count):
            source = &block.registers[self.passed[i]]
            to = cleared(&space.frame.block.registers[space.frame.inputs[i]])
            to.status = to.own_status if source.status else NULL
            for child in range(children):
                parent = space.parents[child]
                to.values[child], to.lengths[child] = source.values[parent], source.lengths[parent]
                to.tags[child], to.own_status[child] = source.tags[parent], status_of(source, parent)

    cdef void append(self, Workspace space, Emit output) noexcept nogil:
        cdef const Register* texts = &space.frame.block.registers[output.out]
        cdef int child, parent
        output.write(&space.frame.block, space.text + space.size)
        for child in range(space.frame.block.rows):
            parent = space.parents[child]
            if not space.sizes[parent]:
                space.starts[parent] = space.size
            space.size += texts.lengths[child]
            space.sizes[parent] += max(<int64_t>texts.lengths[child], self.separator_length)
            space.status[parent] |= status_of(texts, child)
            if space.sizes[parent] - self.separator_length > self.limit:
                space.status[parent] |= FAILED

    cdef void publish(self, Block* block, Workspace space) noexcept nogil:
        cdef Register* out = cleared(&block.registers[self.out])
        cdef int row
        for row in range(block.rows):
            if space.status[row]:
                out.status = space.status
            if space.status[row] or not space.counts[row]:
                set_text(out, row, block.empty, 0)
            else:
                set_text(out, row, space.text + space.starts[row], space.sizes[row] - self.separator_length)
