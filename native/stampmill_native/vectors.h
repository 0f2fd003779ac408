/* One set of vector operations on 16 bytes, over NEON on 64-bit Arm and SSSE3 on x86-64. */
#ifndef STAMPMILL_VECTORS_H
#define STAMPMILL_VECTORS_H

#include <stdint.h>
#include <string.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#if defined(__aarch64__) || defined(_M_ARM64)
#define SM_NEON 1
#include <arm_neon.h>
#elif defined(__x86_64__) || defined(_M_X64)
#define SM_SSE2 1
#include <emmintrin.h>
#endif

/* SM_SHUFFLES marks a function that uses the operations, and is defined only if they exist. Such a function may run
   only if sm_can_shuffle(). A comparison gives 255 or 0 for each byte. An index of SM_LOOK_UP is below 16, or else
   at least 128, which gives 0. */
#if defined(SM_NEON)
typedef uint8x16_t sm_vector;
#define SM_LOAD(from) vld1q_u8(from)
#define SM_LOAD_HALVES(low, high) vcombine_u8(vld1_u8(low), vld1_u8(high))
#define SM_STORE(to, bytes) vst1q_u8(to, bytes)
#define SM_ALL(byte) vdupq_n_u8(byte)
#define SM_OR(one, other) vorrq_u8(one, other)
#define SM_AND(one, other) vandq_u8(one, other)
#define SM_SUBTRACT(one, other) vsubq_u8(one, other)
#define SM_EXCESS(one, other) vqsubq_u8(one, other)
#define SM_MIN(one, other) vminq_u8(one, other)
#define SM_MAX(one, other) vmaxq_u8(one, other)
#define SM_EQUALS(one, other) vceqq_u8(one, other)
#define SM_AT_MOST(one, other) vcleq_u8(one, other)
#define SM_HIGH_NIBBLES(bytes) vshrq_n_u8(bytes, 4)
#define SM_LOOK_UP(table, indexes) vqtbl1q_u8(table, indexes)
#define SM_ANY(truths) (vgetq_lane_u64(vreinterpretq_u64_u8(vpmaxq_u8(truths, truths)), 0) != 0)
#define SM_ANY_SET(bytes) SM_ANY(bytes)
#define SM_SHUFFLES
static inline int sm_can_shuffle(void) { return 1; }

/* A bit for each of 32 truths. */
static inline uint32_t sm_bits_of(sm_vector low, sm_vector high) {
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ULL));
    uint8x16_t sums = vpaddq_u8(vandq_u8(low, bits), vandq_u8(high, bits));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

static inline uint64_t sm_bits_of_four(const sm_vector *truths) {
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ULL));
    uint8x16_t low = vpaddq_u8(vandq_u8(truths[0], bits), vandq_u8(truths[1], bits));
    uint8x16_t sums = vpaddq_u8(low, vpaddq_u8(vandq_u8(truths[2], bits), vandq_u8(truths[3], bits)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static inline uint32_t sm_sum_of(sm_vector bytes) { return vaddlvq_u8(bytes); }
#elif defined(SM_SSE2)
/* Every x86-64 CPU has SSE2, which has no byte shuffle. SSSE3 has one, and is asked for at run time. */
#include <tmmintrin.h>
typedef __m128i sm_vector;
#define SM_LOAD(from) _mm_loadu_si128((const __m128i *)(from))
#define SM_LOAD_HALVES(low, high) _mm_unpacklo_epi64(_mm_loadl_epi64((const __m128i *)(low)), _mm_loadl_epi64((const __m128i *)(high)))
#define SM_STORE(to, bytes) _mm_storeu_si128((__m128i *)(to), bytes)
#define SM_ALL(byte) _mm_set1_epi8((char)(byte))
#define SM_OR(one, other) _mm_or_si128(one, other)
#define SM_AND(one, other) _mm_and_si128(one, other)
#define SM_SUBTRACT(one, other) _mm_sub_epi8(one, other)
#define SM_EXCESS(one, other) _mm_subs_epu8(one, other)
#define SM_MIN(one, other) _mm_min_epu8(one, other)
#define SM_MAX(one, other) _mm_max_epu8(one, other)
#define SM_EQUALS(one, other) _mm_cmpeq_epi8(one, other)
#define SM_AT_MOST(one, other) _mm_cmpeq_epi8(_mm_subs_epu8(one, other), _mm_setzero_si128())
#define SM_HIGH_NIBBLES(bytes) _mm_and_si128(_mm_srli_epi16(bytes, 4), _mm_set1_epi8(15))
#define SM_LOOK_UP(table, indexes) _mm_shuffle_epi8(table, indexes)
#define SM_ANY(truths) (_mm_movemask_epi8(truths) != 0)
#define SM_ANY_SET(bytes) (_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) != 0xFFFF)
static inline uint32_t sm_bits_of(sm_vector low, sm_vector high) {
    return (uint32_t)_mm_movemask_epi8(high) << 16 | (uint32_t)_mm_movemask_epi8(low);
}
static inline uint64_t sm_bits_of_four(const sm_vector *truths) {
    return (uint64_t)sm_bits_of(truths[2], truths[3]) << 32 | sm_bits_of(truths[0], truths[1]);
}
static inline uint32_t sm_sum_of(sm_vector bytes) {
    __m128i halves = _mm_sad_epu8(bytes, _mm_setzero_si128());
    return (uint32_t)(_mm_cvtsi128_si32(halves) + _mm_extract_epi16(halves, 4));
}
#if defined(__GNUC__)
#define SM_SHUFFLES __attribute__((target("ssse3")))
static inline int sm_can_shuffle(void) { return __builtin_cpu_supports("ssse3"); }
#elif defined(_MSC_VER) && !defined(__clang__)
#define SM_SHUFFLES
static inline int sm_can_shuffle(void) {
    static volatile int features; /* asking is slow */
    int answer[4];
    if (!features) {
        __cpuid(answer, 1);
        features = answer[2] | 1;
    }
    return features >> 9 & 1;
}
#endif
#endif

#ifdef _MSC_VER
#define SM_INLINE static __forceinline
#define SM_RARELY(condition) (condition)
#else
#define SM_INLINE static inline __attribute__((always_inline))
#define SM_RARELY(condition) __builtin_expect(!!(condition), 0)
#endif

#define SM_TEXT_OF(addresses, row) ((const uint8_t *)(intptr_t)((const int64_t *)(addresses))[row])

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

/* The same with the first byte lowest, on any CPU. */
static inline uint64_t sm_little64(const uint8_t *from) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return __builtin_bswap64(sm_load64(from));
#else
    return sm_load64(from);
#endif
}

/* Divides by a constant with one multiplication, where a compiler would add two shifts to cover every value. It is exact
   while value * divisor is below 2 ** 64. */
SM_INLINE uint64_t sm_divide_small(uint64_t value, uint64_t divisor) {
#if defined(__SIZEOF_INT128__)
    return (uint64_t)((unsigned __int128)value * (UINT64_MAX / divisor + 1) >> 64);
#else
    return value / divisor;
#endif
}

/* The word is not 0. */
static inline size_t sm_leading_zeros(uint64_t word) {
#if defined(__GNUC__)
    return (size_t)__builtin_clzll(word);
#elif defined(_MSC_VER) && defined(_WIN64)
    unsigned long highest;
    _BitScanReverse64(&highest, word);
    return 63 - highest;
#else
    size_t zeros = 0;
    while (!(word << zeros >> 63)) zeros++;
    return zeros;
#endif
}

/* The place of the lowest bit that is set. The word is not 0. */
static inline int sm_first_place(uint64_t places) {
#if defined(__GNUC__)
    return __builtin_ctzll(places);
#else
    return (int)(63 - sm_leading_zeros(places & (0 - places)));
#endif
}

/* Asks for memory that will be used in a moment, such as a slot of a hash table. */
SM_INLINE void sm_prefetch(const void *address) {
#if defined(__GNUC__)
    __builtin_prefetch(address, 1);
#elif defined(SM_SSE2)
    _mm_prefetch((const char *)address, _MM_HINT_T0);
#endif
}

/* Asks for the output that will soon be written. Stores that overlap, as ours do, defeat a CPU's own guess. On Arm it
   is marked as used once, so that it drives less else out of the cache. On x86-64 that mark would skip the later caches. */
SM_INLINE void sm_prepare_write(const void *reached) {
#if defined(__GNUC__) && defined(SM_NEON)
    __builtin_prefetch((const void *)((uintptr_t)reached + 2048), 1, 0);
#else
    sm_prefetch((const void *)((uintptr_t)reached + 2048));
#endif
}

/* Asks for the input that a later block will read, since a CPU's own guess is lost between blocks. Call it inside a
   loop that computes: a burst of requests between loops only makes the CPU wait for them. */
SM_INLINE void sm_prepare_read(const void *reached) {
#if defined(__GNUC__)
    __builtin_prefetch((const void *)((uintptr_t)reached + 4096), 0, 1);
#elif defined(SM_SSE2)
    _mm_prefetch((const char *)((uintptr_t)reached + 4096), _MM_HINT_T2);
#endif
}

#endif
