/* Decimal digits by vector arithmetic, which spares the cache the 40 kB table that one number at a time needs. */
#ifndef STAMPMILL_DIGITS_H
#define STAMPMILL_DIGITS_H

#include "vectors.h"

/* Writes eight digits for each of four numbers from 0 to 99,999,999. Each number is halved three times: into fours,
   pairs and single digits. A division is a multiplication by the reciprocal, which is exact over these ranges. */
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
#else
#define SM_HAS_VECTOR_DIGITS 0
#define sm_write_four_eights(to, numbers)
#endif

#endif
