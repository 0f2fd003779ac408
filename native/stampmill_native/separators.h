/* Finds the ends of the cells in delimited text, and counts the bytes that could make them something else. */
#ifndef STAMPMILL_SEPARATORS_H
#define STAMPMILL_SEPARATORS_H

#include "vectors.h"

typedef struct {
    int64_t ends, line_feeds, returns, quotes;
    int is_ascii;
} sm_census;

#if defined(SM_NEON) || defined(SM_SSE2)
/* It takes six places at a time, since a branch on whether there is a next would often be mispredicted. */
SM_INLINE int32_t *sm_write_places(int32_t *ends, uint64_t places, int64_t start) {
    do {
        for (int i = 0; i < 6; i++) {
            *ends = (int32_t)start + sm_first_place(places | UINT64_C(1) << 63);
            ends += places != 0;
            places &= places - 1;
        }
    } while (places);
    return ends;
}

/* Takes up to 63 runs of 64 bytes, so that a count fits in a byte. While the vector units search one run, the others
   write the places of the run before. */
static inline int32_t *sm_find_ends_in_runs(
    sm_census *census, int32_t *ends, const uint8_t *text, int64_t start, int64_t stop, uint8_t delimiter
) {
    sm_vector line_feeds = SM_ALL(0), returns = SM_ALL(0), quotes = SM_ALL(0), bits = SM_ALL(0), found[4];
    uint64_t places = 0;
    for (; start < stop; start += 64) {
        sm_prepare_read(text + start);
        sm_prepare_write(ends);
        for (int part = 0; part < 4; part++) {
            sm_vector bytes = SM_LOAD(text + start + 16 * part), are_feeds = SM_EQUALS(bytes, SM_ALL('\n'));
            found[part] = SM_OR(are_feeds, SM_EQUALS(bytes, SM_ALL(delimiter)));
            line_feeds = SM_SUBTRACT(line_feeds, are_feeds);
            returns = SM_SUBTRACT(returns, SM_EQUALS(bytes, SM_ALL('\r')));
            quotes = SM_SUBTRACT(quotes, SM_EQUALS(bytes, SM_ALL('"')));
            bits = SM_OR(bits, bytes);
        }
        ends = sm_write_places(ends, places, start - 64);
        places = sm_bits_of_four(found);
    }
    ends = sm_write_places(ends, places, start - 64);
    census->line_feeds += sm_sum_of(line_feeds);
    census->returns += sm_sum_of(returns);
    census->quotes += sm_sum_of(quotes);
    census->is_ascii &= !SM_ANY(SM_AND(bits, SM_ALL(128)));
    return ends;
}
#endif

/* Writes the place of each delimiter and LF, and then the text's end, which the census leaves out. */
static inline sm_census sm_find_ends(int32_t *ends, const uint8_t *text, int64_t size, uint8_t delimiter, int portable) {
    sm_census census = {0, 0, 0, 0, 1};
    int32_t *next = ends;
    int64_t start = 0;
#if defined(SM_NEON) || defined(SM_SSE2)
    while (!portable && size - start >= 64) {
        int64_t stop = size - start < 63 * 64 ? size & ~INT64_C(63) : start + 63 * 64;
        next = sm_find_ends_in_runs(&census, next, text, start, stop, delimiter);
        start = stop;
    }
#endif
    (void)portable;
    for (; start < size; start++) {
        uint8_t byte = text[start];
        *next = (int32_t)start;
        next += byte == delimiter || byte == '\n';
        census.line_feeds += byte == '\n';
        census.returns += byte == '\r';
        census.quotes += byte == '"';
        census.is_ascii &= byte < 128;
    }
    *next = (int32_t)size;
    census.ends = next - ends;
    return census;
}

#endif
