/* Which vector instructions every CPU of this architecture has: NEON on 64-bit Arm, SSE2 on x86-64. */
#ifndef STAMPMILL_VECTORS_H
#define STAMPMILL_VECTORS_H

#include <stdint.h>
#include <string.h>

#if defined(__aarch64__) || defined(_M_ARM64)
#define SM_NEON 1
#include <arm_neon.h>
#elif defined(__x86_64__) || defined(_M_X64)
#define SM_SSE2 1
#include <emmintrin.h>
#endif

#ifdef _MSC_VER
#define SM_INLINE static __forceinline
#else
#define SM_INLINE static inline __attribute__((always_inline))
#endif

/* 32 bytes read from SM_MASKS + 32 - n keep the first n of theirs. */
static const uint8_t SM_MASKS[64] = {
    255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255,
    255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255,
};

static inline uint64_t sm_load64(const uint8_t *from) {
    uint64_t word;
    memcpy(&word, from, 8);
    return word;
}

/* Asks for memory that the next block will read. A CPU's own guess is lost between blocks. */
static inline void sm_prefetch(const void *start, size_t size) {
    for (size_t done = 0; done < size; done += 64) {
#if defined(__GNUC__)
        __builtin_prefetch((const void *)((uintptr_t)start + done));
#elif defined(SM_SSE2)
        _mm_prefetch((const char *)((uintptr_t)start + done), _MM_HINT_T0);
#endif
    }
}

#endif
