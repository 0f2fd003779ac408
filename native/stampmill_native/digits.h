/* Decimal digits by vector arithmetic, which spares the cache the 40 kB table that one number at a time needs. */
#ifndef STAMPMILL_DIGITS_H
#define STAMPMILL_DIGITS_H

#include "vectors.h"

/* Writes eight digits for each of four numbers from 0 to 99,999,999. Each number is halved three times: into fours,
   pairs and single digits. A division is a multiplication by the reciprocal, which is exact over these ranges.
   sm_place_four gives where each of those texts starts and its length, with zeros only up to a `width` of at most 8. */
#if defined(SM_NEON)
#define SM_HAS_VECTOR_DIGITS 1

SM_INLINE uint8x16_t sm_spell_pairs(int16x8_t pairs) {
    int16x8_t tens = vqdmulhq_n_s16(pairs, 3277);
    return vreinterpretq_u8_s16(vaddq_s16(vmlsq_n_s16(vshlq_n_s16(pairs, 8), tens, 2559), vdupq_n_s16(0x3030)));
}

SM_INLINE void sm_write_four_eights(uint8_t *to, const int64_t *numbers) {
    int32x4_t whole = vuzp1q_s32(vreinterpretq_s32_s64(vld1q_s64(numbers)), vreinterpretq_s32_s64(vld1q_s64(numbers + 2)));
    int32x4_t high = vshrq_n_s32(vqdmulhq_n_s32(whole, 1759218605), 13);
    int16x8_t fours = vreinterpretq_s16_s32(vsliq_n_s32(high, vmlsq_n_s32(whole, high, 10000), 16));
    int16x8_t hundreds = vshrq_n_s16(vqdmulhq_n_s16(fours, 5243), 4), rest = vmlsq_n_s16(fours, hundreds, 100);
    SM_STORE(to, sm_spell_pairs(vzip1q_s16(hundreds, rest)));
    SM_STORE(to + 16, sm_spell_pairs(vzip2q_s16(hundreds, rest)));
}

/* A truth is -1, so each power of ten that a number reaches adds a digit. */
SM_INLINE void sm_place_four(int64_t *addresses, int32_t *lengths, const uint8_t *to, const int64_t *numbers, int width) {
    static const int32_t slot_ends[4] = {8, 16, 24, 32};
    int32x4_t whole = vuzp1q_s32(vreinterpretq_s32_s64(vld1q_s64(numbers)), vreinterpretq_s32_s64(vld1q_s64(numbers + 2)));
    int32x4_t counts = vdupq_n_s32(1);
    for (int32_t power = 10; power <= 10000000; power *= 10)
        counts = vsubq_s32(counts, vreinterpretq_s32_u32(vcgeq_s32(whole, vdupq_n_s32(power))));
    counts = vmaxq_s32(counts, vdupq_n_s32(width));
    int32x4_t starts = vsubq_s32(vld1q_s32(slot_ends), counts);
    vst1q_s32(lengths, counts);
    vst1q_s64(addresses, vaddw_s32(vdupq_n_s64((intptr_t)to), vget_low_s32(starts)));
    vst1q_s64(addresses + 2, vaddw_high_s32(vdupq_n_s64((intptr_t)to), starts));
}
#elif defined(SM_SSE2)
#define SM_HAS_VECTOR_DIGITS 1

SM_INLINE __m128i sm_spell_two(__m128i whole) {
    __m128i high = _mm_srli_epi64(_mm_mul_epu32(whole, _mm_set1_epi32(1759218605)), 44);
    __m128i low = _mm_sub_epi32(whole, _mm_mul_epu32(high, _mm_set1_epi32(10000)));
    __m128i fours = _mm_or_si128(high, _mm_slli_epi64(low, 32));
    __m128i hundreds = _mm_srli_epi16(_mm_mulhi_epu16(fours, _mm_set1_epi16(5243)), 3);
    __m128i rest = _mm_sub_epi16(fours, _mm_mullo_epi16(hundreds, _mm_set1_epi16(100)));
    __m128i pairs = _mm_or_si128(hundreds, _mm_slli_epi32(rest, 16));
    __m128i tens = _mm_mulhi_epu16(pairs, _mm_set1_epi16(6554));
    __m128i digits = _mm_sub_epi16(_mm_slli_epi16(pairs, 8), _mm_mullo_epi16(tens, _mm_set1_epi16(2559)));
    return _mm_add_epi16(digits, _mm_set1_epi16(0x3030));
}

SM_INLINE void sm_write_four_eights(uint8_t *to, const int64_t *numbers) {
    SM_STORE(to, sm_spell_two(SM_LOAD(numbers)));
    SM_STORE(to + 16, sm_spell_two(SM_LOAD(numbers + 2)));
}

SM_INLINE void sm_place_four(int64_t *addresses, int32_t *lengths, const uint8_t *to, const int64_t *numbers, int width) {
    __m128 low = _mm_castsi128_ps(SM_LOAD(numbers)), high = _mm_castsi128_ps(SM_LOAD(numbers + 2));
    __m128i whole = _mm_castps_si128(_mm_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0))), counts = _mm_set1_epi32(1);
    for (int32_t power = 10; power <= 10000000; power *= 10)
        counts = _mm_sub_epi32(counts, _mm_cmpgt_epi32(whole, _mm_set1_epi32(power - 1)));
    counts = _mm_max_epi16(counts, _mm_set1_epi32(width));
    __m128i starts = _mm_sub_epi32(_mm_setr_epi32(8, 16, 24, 32), counts), origin = _mm_set1_epi64x((intptr_t)to);
    SM_STORE(lengths, counts);
    SM_STORE(addresses, _mm_add_epi64(origin, _mm_unpacklo_epi32(starts, _mm_setzero_si128())));
    SM_STORE(addresses + 2, _mm_add_epi64(origin, _mm_unpackhi_epi32(starts, _mm_setzero_si128())));
}
#else
#define SM_HAS_VECTOR_DIGITS 0
#define sm_write_four_eights(to, numbers)
#define sm_place_four(addresses, lengths, to, numbers, width)
#endif

#endif
