from libc.stdint cimport int32_t, uint8_t, uint64_t


cdef extern from "vectors.h" nogil:
    const uint8_t MASKS "SM_MASKS"[64]

    ctypedef struct Patch "sm_patch":
        uint8_t skeleton[16]
        uint8_t shuffle[16]
        uint8_t pair_to[8]
        uint8_t pair_from[8]
        int32_t pairs

    ctypedef struct Screen "sm_screen":
        uint8_t is_plain[256]
        uint8_t rows[16]
        uint8_t range_start[64]
        uint8_t range_span[64]
        int32_t ranges
        uint8_t single[2]

    uint64_t load64 "sm_load64"(const uint8_t* source)
    void copy_over "sm_copy_over"(uint8_t* to, const uint8_t* source, int32_t length)
    void apply_patch "sm_apply_patch"(uint8_t* to, const Patch* patch, const uint8_t* stamp, bint portable)
    bint is_plain "sm_is_plain"(const Screen* screen, const uint8_t* text, int32_t length, bint portable)
