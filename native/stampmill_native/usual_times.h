/* Reads the 19 bytes of `yyyy-MM-dd HH:mm:ss` with a few vector instructions. */
#ifndef STAMPMILL_USUAL_TIMES_H
#define STAMPMILL_USUAL_TIMES_H

#include "vectors.h"

/* A text with another shape gets a `time` that is past the day. */
typedef struct {
    uint32_t year, month_and_day, time, second; /* 256 times the month, and the day; the hour and minute, in seconds */
} sm_time_fields;

#ifdef SM_SHUFFLES
/* Joins each two digits, and then each two of those numbers by their weights. */
SM_SHUFFLES SM_INLINE sm_vector sm_weighted(sm_vector digits) {
    static const uint8_t tens[16] = {10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1};
    static const uint16_t weights[8] = {100, 1, 256, 1, 3600, 60, 1, 0};
#if defined(SM_NEON)
    uint16x8_t pairs = vpaddlq_u8(vmulq_u8(digits, SM_LOAD(tens))), factors = vld1q_u16(weights);
    return vreinterpretq_u8_u32(vpaddq_u32(vmull_u16(vget_low_u16(pairs), vget_low_u16(factors)), vmull_high_u16(pairs, factors)));
#else
    return _mm_madd_epi16(_mm_maddubs_epi16(digits, SM_LOAD(tens)), SM_LOAD(weights));
#endif
}

SM_SHUFFLES static inline void sm_read_fields_shuffling(sm_time_fields *fields, const int64_t *texts, int64_t rows) {
    /* The front is the first 16 bytes, and the back the last 16. What parts the date from the time is not tested here. */
    static const uint8_t shape[] = "0000-00-00 00:00:00", slack[] = {9, 9, 9, 9, 0, 1, 9, 0, 3, 9, 255, 2, 9, 0, 5, 9, 0, 5, 9};
    static const uint8_t from_front[16] = {0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 128, 128, 128, 128};
    static const uint8_t from_back[16] = {128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 14, 15, 128, 128};
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *text = SM_TEXT_OF(texts, row);
        sm_prepare_read(text);
        sm_vector front = SM_SUBTRACT(SM_LOAD(text), SM_LOAD(shape)), back = SM_SUBTRACT(SM_LOAD(text + 3), SM_LOAD(shape + 3));
        sm_vector excess = SM_OR(SM_EXCESS(front, SM_LOAD(slack)), SM_EXCESS(back, SM_LOAD(slack + 3)));
        sm_vector digits = SM_OR(SM_LOOK_UP(front, SM_LOAD(from_front)), SM_LOOK_UP(back, SM_LOAD(from_back)));
        SM_STORE((uint8_t *)(fields + row), sm_weighted(digits));
        if (SM_RARELY(SM_ANY_SET(excess))) fields[row].time = 86400;
    }
}
#endif

/* Gives 0, and reads nothing, where there are no vector instructions. */
static inline int sm_read_fields(sm_time_fields *fields, const int64_t *texts, int64_t rows, int portable) {
#ifdef SM_SHUFFLES
    if (!portable && sm_can_shuffle()) {
        sm_read_fields_shuffling(fields, texts, rows);
        return 1;
    }
#endif
    (void)fields, (void)texts, (void)rows, (void)portable;
    return 0;
}

#endif
