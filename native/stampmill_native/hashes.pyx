"""Kernels that hash a value, and that read the digits of a digest as a number."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .declining cimport decline
from .registers cimport DONE, TEXT, Block, Kernel, Register, arena_take, set_text, strict_result, text_of


cdef extern from "hashes.h" nogil:
    enum:
        LANES "SM_LANES"
    void prepare_hashes "sm_prepare_hashes"()
    void md5 "sm_md5"(uint8_t* digests, const int64_t* texts, const int32_t* lengths, int count)
    void sha "sm_sha"(uint8_t* digests, const int64_t* texts, const int32_t* lengths, int count, int size, bint plain)
    void write_hex "sm_write_hex"(uint8_t* to, const uint8_t* digests, int count)
    void crc32 "sm_crc32"(int64_t* out, const int64_t* texts, const int32_t* lengths, int rows, bint portable)
    uint32_t murmur2 "sm_murmur2"(const uint8_t* text, int32_t length)
    uint32_t murmur3 "sm_murmur3"(const uint8_t* text, int32_t length)


cdef enum:
    MD5_SIZE = 16
    LARGEST_DIGEST = 32
    NO_DIGIT = 255

cdef enum Algorithm:
    CRC32, MURMUR2, MURMUR3

DIGEST_SIZES = {"md5": MD5_SIZE, "sha1": 20, "sha256": LARGEST_DIGEST}
CHECKSUMS = ("crc32", "murmur2", "murmur3")

prepare_hashes()


cdef class Digest(Kernel):
    """A text's digest, in hexadecimal digits."""

    cdef int size

    def __init__(self, int out, args, str name):
        Kernel.__init__(self, out, args)
        self.size = DIGEST_SIZES[name]

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Register result = out[0]
        cdef const Register* source = &block.registers[self.a]
        cdef int row, count, first = 0, size = self.size
        cdef uint8_t* to = arena_take(&block.arena, 2 * size * block.rows)
        cdef uint8_t digests[LANES * LARGEST_DIGEST]
        while first < block.rows:
            count = min(block.rows - first, <int>LANES)
            if size == MD5_SIZE:
                md5(digests, source.values + first, source.lengths + first, count)
            else:
                sha(digests, source.values + first, source.lengths + first, count, size, block.portable)
            write_hex(to + 2 * size * first, digests, size * count)
            first += count
        for row in range(block.rows):
            set_text(&result, row, to + 2 * size * row, 2 * size)
        out.is_packed = True
        return DONE


cdef class Checksum(Kernel):
    """A hash of 32 bits, with no sign. `murmur3` also takes an integer, as its eight bytes from the lowest."""

    cdef Algorithm algorithm

    def __init__(self, int out, args, str name):
        Kernel.__init__(self, out, args)
        self.algorithm = CHECKSUMS.index(name)

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef Register source = block.registers[self.a]
        cdef uint8_t number[12]
        cdef int row, rows = block.rows
        if source.type != TEXT:
            memset(number, 0, sizeof(number))
            for row in range(rows):
                memcpy(number, &source.values[row], 8)
                out[row] = murmur3(number, 8)
        elif self.algorithm == CRC32:
            crc32(out, source.values, source.lengths, rows, block.portable)
        elif self.algorithm == MURMUR2:
            for row in range(rows):
                out[row] = murmur2(text_of(&source, row), source.lengths[row])
        else:
            for row in range(rows):
                out[row] = murmur3(text_of(&source, row), source.lengths[row])
        return DONE


cdef class ParseRadix(Kernel):
    """Digits in some base, or with a second argument their remainder. A sign or a prefix is declined."""

    cdef uint8_t digits[256]
    cdef uint64_t base
    cdef int digits_in_a_step  # so many stay below 2 ** 32

    def __init__(self, int out, args, int base):
        Kernel.__init__(self, out, args)
        memset(self.digits, NO_DIGIT, 256)
        for value, digit in enumerate("0123456789abcdefghijklmnopqrstuvwxyz"[:base]):
            self.digits[ord(digit)] = self.digits[ord(digit.upper())] = value
        self.base, self.digits_in_a_step = base, 32 // (int(base) - 1).bit_length()

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef const Register* source = &block.registers[self.a]
        cdef const uint8_t* text
        cdef const uint8_t* end
        cdef uint64_t value, part, scale, modulus, base = self.base
        cdef uint8_t seen
        cdef int row, i, count
        for row in range(block.rows):
            text = text_of(source, row)
            end = text + source.lengths[row]
            modulus = block.registers[self.b].values[row] if self.b >= 0 else 1
            value, seen = 0, NO_DIGIT if text == end or not 0 < modulus <= 0xFFFFFFFFU else 0
            while text < end and seen != NO_DIGIT:
                part, scale, count = 0, 1, min(end - text, self.digits_in_a_step)
                for i in range(count):
                    seen |= self.digits[text[i]]
                    part, scale = part * base + self.digits[text[i]], scale * base
                text += count
                if self.b >= 0:
                    value = (value * scale + part) % modulus
                elif value >> 31 and value > (0x7FFFFFFFFFFFFFFFULL - part) // scale:
                    seen = NO_DIGIT
                else:
                    value = value * scale + part
            out.values[row] = value
            if seen == NO_DIGIT:
                decline(block, out, row)
        return DONE
