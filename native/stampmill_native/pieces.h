/* Writes rows of output from pieces, by byte shuffles where the CPU has them, else portably. */
#ifndef STAMPMILL_PIECES_H
#define STAMPMILL_PIECES_H

#include "vectors.h"

#define SM_PATCH_INTO(to, skeleton, stamp, shuffle) SM_STORE(to, SM_OR(skeleton, SM_LOOK_UP(stamp, shuffle)))

/* What is read past a text's end may be where it is written to, so all is read before any is written. */
#define SM_MOVE(to, from, size) do { uint8_t held[size]; memcpy(held, from, size); memcpy(to, held, size); } while (0)

/* Copies whole blocks, so it reads and writes up to 31 bytes too many. It calls no function, since a call would drive
   the caller's pieces out of their registers. */
SM_INLINE void sm_copy_over(uint8_t *to, const uint8_t *from, int32_t length) {
    SM_MOVE(to, from, 16);
    if (SM_RARELY(length > 16)) {
        const uint8_t *end = from + length;
        for (to += 16, from += 16; end - from > 32; to += 64, from += 64) {
            sm_prepare_write(to);
            SM_MOVE(to, from, 32);
            SM_MOVE(to + 32, from + 32, 32);
        }
        if (from < end) SM_MOVE(to, from, 32);
    }
}

/* Up to 16 bytes of output: literal text, with pairs of digits taken from a 16-byte stamp. */
typedef struct {
    uint8_t skeleton[16]; /* zero where a digit goes */
    uint8_t shuffle[16];  /* for each byte, its place in the stamp, or 255 */
    uint8_t pair_to[8], pair_from[8];
    int32_t pairs;
} sm_patch;

typedef enum { SM_PATCH, SM_LITERAL, SM_VALUE } sm_piece_kind;

typedef struct {
    sm_piece_kind kind;
    int32_t length;
    int32_t origin;         /* the register that it reads, or -1 */
    const uint8_t *source;  /* literal text, or a stamp for each row, or a text's address for each row */
    const int32_t *lengths; /* of those texts */
    sm_patch patch;
} sm_piece;

/* Every piece may write too much, which the next piece or row overwrites. */
SM_INLINE uint8_t *sm_write_text(uint8_t *to, const sm_piece *piece, size_t row) {
    int is_value = piece->kind == SM_VALUE;
    int32_t length = is_value ? piece->lengths[row] : piece->length;
    sm_copy_over(to, is_value ? SM_TEXT_OF(piece->source, row) : piece->source, length);
    return to + length;
}

static inline void sm_write_portably(uint8_t *to, const sm_piece *pieces, int count, size_t rows, const uint8_t *skipped) {
    for (size_t row = 0; row < rows; row++) {
        if (skipped && skipped[row]) continue;
        for (const sm_piece *piece = pieces; piece < pieces + count; piece++) {
            if (piece->kind != SM_PATCH) {
                to = sm_write_text(to, piece, row);
                continue;
            }
            const sm_patch *patch = &piece->patch;
            memcpy(to, patch->skeleton, 16);
            for (int32_t pair = 0; pair < patch->pairs; pair++)
                memcpy(to + patch->pair_to[pair], piece->source + 16 * row + patch->pair_from[pair], 2);
            to += piece->length;
        }
    }
}

#ifdef SM_SHUFFLES
SM_SHUFFLES static inline void sm_write_many(uint8_t *to, const sm_piece *pieces, int count, size_t rows, const uint8_t *skipped) {
    for (size_t row = 0; row < rows; row++) {
        if (skipped && skipped[row]) continue;
        for (const sm_piece *piece = pieces; piece < pieces + count; piece++) {
            sm_prepare_write(to);
            if (piece->kind != SM_PATCH) {
                to = sm_write_text(to, piece, row);
                continue;
            }
            size_t length = piece->length;
            SM_PATCH_INTO(to, SM_LOAD(piece->patch.skeleton), SM_LOAD(piece->source + 16 * row), SM_LOAD(piece->patch.shuffle));
            to += length;
        }
    }
}

#define SM_FEW 10
#define SM_EACH_OF_FEW(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9)

/* With `count` a constant, each row is straight code and the pieces stay in registers. `values` has a bit a piece.
   Each text is copied as `size` bytes, 16 or 32, whatever its length, since a branch on that would often be mispredicted.
   Only under 32 may a text be longer. Unless `ends` is NULL, it gets each row's end, counted from `origin`.
   Unless `skipped` is NULL, a row that it marks is written too, and then written over. */
SM_SHUFFLES SM_INLINE void sm_write_few(
    uint8_t *to, const sm_piece *pieces, int count, size_t rows, unsigned values, int size, const uint8_t *origin, int32_t *ends,
    const uint8_t *skipped
) {
#define SM_TAKE(i) \
    const sm_piece *piece##i = &pieces[i < count ? i : 0]; \
    const sm_vector skeleton##i = SM_LOAD(piece##i->patch.skeleton), shuffle##i = SM_LOAD(piece##i->patch.shuffle); \
    const uint8_t *source##i = piece##i->source; \
    const uintptr_t length##i = values >> i & 1 ? (uintptr_t)piece##i->lengths : (uintptr_t)piece##i->length;
#define SM_WRITE(i) \
    if (i < count && values >> i & 1) { \
        int32_t length = ((const int32_t *)length##i)[row]; \
        const uint8_t *from = SM_TEXT_OF(source##i, row); \
        if (size == 16) SM_MOVE(to, from, 16); \
        else if (SM_RARELY(length > 32)) sm_copy_over(to, from, length); \
        else SM_MOVE(to, from, 32); \
        to += length; \
    } else if (i < count) { \
        SM_PATCH_INTO(to, skeleton##i, SM_LOAD(source##i + 16 * row), shuffle##i); \
        to += length##i; \
    }
    SM_EACH_OF_FEW(SM_TAKE)
    for (size_t row = 0; row < rows; row++) {
        uint8_t *start = to;
        sm_prepare_write(to);
        if (count > 4 && !values) sm_prepare_write(to + 64);
        SM_EACH_OF_FEW(SM_WRITE)
        if (skipped) to = start + ((to - start) & -(intptr_t)!skipped[row]);
        if (ends) ends[row] = (int32_t)(to - origin);
    }
}

static inline unsigned sm_values_among(const sm_piece *pieces, int count) {
    unsigned values = 0;
    for (int i = 0; i < count; i++) values |= (unsigned)(pieces[i].kind == SM_VALUE) << i;
    return values;
}

/* Whether sm_write_few can take the pieces. */
static inline int sm_are_few(const sm_piece *pieces, int count, int portable) {
    int are_few = count <= SM_FEW && !portable && sm_can_shuffle();
    for (int i = 0; are_few && i < count; i++) are_few = pieces[i].kind != SM_LITERAL;
    return are_few;
}

/* Writes few pieces at `text + start`, and each row's end. `are_narrow` says that no text has more than 16 bytes. */
SM_SHUFFLES static inline void sm_write_with_ends(
    uint8_t *text, int32_t start, int32_t *ends, const sm_piece *pieces, int count, int rows, int are_narrow, const uint8_t *skipped
) {
    unsigned values = sm_values_among(pieces, count);
#define SM_WITH_ENDS(i) \
    case i + 1: \
        if (skipped && are_narrow) sm_write_few(text + start, pieces, i + 1, rows, values, 16, text, ends, skipped); \
        else if (skipped) sm_write_few(text + start, pieces, i + 1, rows, values, 32, text, ends, skipped); \
        else if (are_narrow) sm_write_few(text + start, pieces, i + 1, rows, values, 16, text, ends, NULL); \
        else sm_write_few(text + start, pieces, i + 1, rows, values, 32, text, ends, NULL); \
        break;
    if (ends) switch (count) { SM_EACH_OF_FEW(SM_WITH_ENDS) }
}

SM_SHUFFLES static inline void sm_write_shuffling(uint8_t *to, const sm_piece *pieces, int count, size_t rows, const uint8_t *skipped) {
    int are_few = !skipped && rows > 1 && sm_are_few(pieces, count, 0);
    unsigned values = are_few ? sm_values_among(pieces, count) : 0;
#define SM_CASE(i) \
    case i + 1: \
        if (values) sm_write_few(to, pieces, i + 1, rows, values, 32, NULL, NULL, NULL); \
        else sm_write_few(to, pieces, i + 1, rows, 0, 0, NULL, NULL, NULL); \
        break;
    switch (are_few ? count : 0) {
        SM_EACH_OF_FEW(SM_CASE)
    default:
        sm_write_many(to, pieces, count, rows, skipped);
    }
}
#else
#define sm_are_few(pieces, count, portable) 0
#define sm_write_with_ends(text, start, ends, pieces, count, rows, are_narrow, skipped)
#endif

/* Writes the rows end to end, and up to 31 bytes more. `skipped` may be NULL. */
static inline void sm_write_rows(uint8_t *to, const sm_piece *pieces, int count, int rows, const uint8_t *skipped, int portable) {
#ifdef SM_SHUFFLES
    if (!portable && sm_can_shuffle()) {
        sm_write_shuffling(to, pieces, count, rows, skipped);
        return;
    }
#endif
    (void)portable;
    sm_write_portably(to, pieces, count, rows, skipped);
}

#endif
