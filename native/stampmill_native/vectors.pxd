from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef extern from "vectors.h" nogil:
    const uint8_t MASKS "SM_MASKS"[64]

    bint rarely "SM_RARELY"(bint condition)
    uint64_t load64 "sm_load64"(const uint8_t* source)
    uint64_t little64 "sm_little64"(const uint8_t* source)
    uint64_t divide_small "sm_divide_small"(uint64_t value, uint64_t divisor)
    size_t leading_zeros "sm_leading_zeros"(uint64_t word)
    void prefetch "sm_prefetch"(const void* address)
    void prepare_write "sm_prepare_write"(const void* reached)
    void prepare_read "sm_prepare_read"(const void* reached)


cdef extern from "digits.h" nogil:
    const bint HAS_VECTOR_DIGITS "SM_HAS_VECTOR_DIGITS"

    void write_four_eights "sm_write_four_eights"(uint8_t* to, const int64_t* numbers)


cdef extern from "pieces.h" nogil:
    ctypedef struct Patch "sm_patch":
        uint8_t skeleton[16]
        uint8_t shuffle[16]
        uint8_t pair_to[8]
        uint8_t pair_from[8]
        int32_t pairs

    ctypedef enum PieceKind "sm_piece_kind":
        PATCH "SM_PATCH"
        LITERAL "SM_LITERAL"
        VALUE "SM_VALUE"

    ctypedef struct Piece "sm_piece":
        PieceKind kind
        int32_t length
        int32_t origin
        const uint8_t* source
        const int32_t* lengths
        Patch patch

    void write_rows "sm_write_rows"(
        uint8_t* to, const Piece* pieces, int count, int rows, const uint8_t* skipped, bint portable
    )
    bint are_few "sm_are_few"(const Piece* pieces, int count, bint portable)
    void write_few_with_ends "sm_write_with_ends"(
        uint8_t* text, int32_t start, int32_t* ends, const Piece* pieces, int count, int rows, bint are_narrow,
        const uint8_t* skipped
    )


cdef extern from "screen.h" nogil:
    ctypedef enum BeyondAscii "sm_beyond_ascii":
        DOUBT_ALL "SM_DOUBT_ALL"
        DOUBT_BLANKS "SM_DOUBT_BLANKS"
        DOUBT_NONE "SM_DOUBT_NONE"

    ctypedef struct Screen "sm_screen":
        uint8_t is_plain[256]
        uint8_t rows[16]
        uint8_t pair_limit
        BeyondAscii beyond_ascii
        uint8_t sure_rows[16]
        uint8_t sure_addends[32]

    ctypedef struct Stripping "sm_stripping":
        uint8_t rows[16]
        const uint8_t* has_byte
        bint left, right
        const int64_t* texts
        const int32_t* lengths
        int64_t* stripped
        int32_t* stripped_lengths

    int strip_rows "sm_strip_rows"(const Stripping* how, int row, int rows, bint portable)
    bint is_plain "sm_is_plain"(const Screen* screen, const uint8_t* text, int32_t length, bint portable)
