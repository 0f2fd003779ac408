/* Tests 16 bytes at a time against a set. So most texts pass a rule, go unescaped or are stripped with no loop over bytes. */
#ifndef STAMPMILL_SCREEN_H
#define STAMPMILL_SCREEN_H

#include "vectors.h"

/* The blanks are the controls and the white space beyond ASCII. Some other characters are doubted with them. */
typedef enum { SM_DOUBT_ALL, SM_DOUBT_BLANKS, SM_DOUBT_NONE } sm_beyond_ascii;

/* A set of plain ASCII bytes, in a form for each kind of test. */
typedef struct {
    uint8_t is_plain[256];
    uint8_t rows[16];   /* by low nibble: a bit for each high nibble */
    uint8_t pair_limit; /* two bytes in a row are doubtful if neither is above this */
    sm_beyond_ascii beyond_ascii;
    /* A smaller set that is quicker to test, and has no byte that starts a doubtful pair. */
    uint8_t sure_rows[16];
    uint8_t sure_addends[32]; /* by a byte's top six bits: what sets its top bit, unless it is in the set */
} sm_screen;

/* A set of characters, and the texts from whose ends they are dropped. */
typedef struct {
    uint8_t rows[16];        /* its ASCII characters, as in a screen */
    const uint8_t *has_byte; /* for each byte, whether it is part of one of the characters */
    int left, right;
    const int64_t *texts;
    const int32_t *lengths;
    int64_t *stripped;
    int32_t *stripped_lengths;
} sm_stripping;

/* In UTF-8 the blanks start C2 80 to C2 A0, E1 9A, E2 80, E2 81 and E3 80. So after a byte from C0 to C3 or from E0
   to E3, the next is doubtful up to the limit for that first byte's low nibble. */
static const uint8_t SM_BLANK_LIMITS[16] = {0, 0x9A, 0xA0, 0x80};

static inline int sm_may_start_blank(uint8_t byte, uint8_t next) {
    return (byte & 0xDC) == 0xC0 && next <= SM_BLANK_LIMITS[byte & 15];
}

#ifdef SM_SHUFFLES
SM_SHUFFLES SM_INLINE sm_vector sm_may_start_blanks(sm_vector bytes, sm_vector next) {
    sm_vector limits = SM_LOOK_UP(SM_LOAD(SM_BLANK_LIMITS), SM_AND(bytes, SM_ALL(15)));
    return SM_AND(SM_EQUALS(SM_AND(bytes, SM_ALL(0xDC)), SM_ALL(0xC0)), SM_AT_MOST(next, limits));
}

/* Gives 0 for each byte that is not in the set. */
SM_SHUFFLES SM_INLINE sm_vector sm_members(sm_vector rows, sm_vector bytes) {
    static const uint8_t bits[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    return SM_AND(SM_LOOK_UP(rows, SM_AND(bytes, SM_ALL(15))), SM_LOOK_UP(SM_LOAD(bits), SM_HIGH_NIBBLES(bytes)));
}

/* The number of bytes, in steps of 128 and before the last, that are all in the screen's smaller set. */
SM_SHUFFLES SM_INLINE int32_t sm_surely_plain(const sm_screen *screen, const uint8_t *text, int32_t length) {
    int32_t done = 0;
#if defined(SM_NEON)
    const uint8x16x2_t addends = {{SM_LOAD(screen->sure_addends), SM_LOAD(screen->sure_addends + 16)}};
#define SM_UNSURE(bytes) vaddq_u8(bytes, vqtbl2q_u8(addends, vshrq_n_u8(bytes, 2)))
#else
    const sm_vector rows = SM_LOAD(screen->sure_rows);
#define SM_UNSURE(bytes) SM_EQUALS(sm_members(rows, bytes), SM_ALL(0))
#endif
    for (; length - done > 128; done += 128) {
        sm_vector found = SM_ALL(0);
        sm_prepare_read(text + done);
        sm_prepare_read(text + done + 64);
        for (int part = 0; part < 128; part += 16) found = SM_OR(found, SM_UNSURE(SM_LOAD(text + done + part)));
        found = SM_AND(found, SM_ALL(128));
        if (SM_ANY(found)) break;
    }
    return done;
}

/* Whether 128 bytes have a doubt, where all beyond ASCII is one. Only the least of them has to be compared. */
SM_SHUFFLES SM_INLINE int sm_has_doubt_in_128(sm_vector rows, sm_vector pair_limit, const uint8_t *text) {
    sm_vector members = SM_ALL(255), pairs = SM_ALL(255);
    sm_prepare_read(text);
    sm_prepare_read(text + 64);
    for (int part = 0; part < 128; part += 16) {
        sm_vector bytes = SM_LOAD(text + part);
        members = SM_MIN(members, sm_members(rows, bytes));
        pairs = SM_MIN(pairs, SM_MAX(bytes, SM_LOAD(text + part + 1)));
    }
    sm_vector found = SM_OR(SM_EQUALS(members, SM_ALL(0)), SM_AT_MOST(pairs, pair_limit));
    return SM_ANY(found);
}

/* Whether 64 bytes have a doubt, where only the blanks beyond ASCII may be one. */
SM_SHUFFLES SM_INLINE int sm_has_wide_doubt_in_64(sm_vector rows, sm_vector pair_limit, const uint8_t *text, sm_beyond_ascii beyond) {
    sm_vector members = SM_ALL(255), pairs = SM_ALL(255), found = SM_ALL(0);
    sm_prepare_read(text);
    for (int part = 0; part < 64; part += 16) {
        sm_vector bytes = SM_LOAD(text + part), next = SM_LOAD(text + part + 1);
        members = SM_MIN(members, SM_OR(sm_members(rows, bytes), SM_AND(bytes, SM_ALL(128))));
        pairs = SM_MIN(pairs, SM_MAX(bytes, next));
        if (beyond == SM_DOUBT_BLANKS) found = SM_OR(found, sm_may_start_blanks(bytes, next));
    }
    found = SM_OR(found, SM_OR(SM_EQUALS(members, SM_ALL(0)), SM_AT_MOST(pairs, pair_limit)));
    return SM_ANY(found);
}

/* Marks the doubtful ones among 16 bytes. */
SM_SHUFFLES SM_INLINE sm_vector sm_doubts(sm_vector rows, sm_vector pair_limit, const uint8_t *text, sm_beyond_ascii beyond) {
    sm_vector bytes = SM_LOAD(text), next = SM_LOAD(text + 1);
    sm_vector found = SM_EQUALS(sm_members(rows, bytes), SM_ALL(0));
    if (beyond != SM_DOUBT_ALL) found = SM_AND(found, SM_AT_MOST(bytes, SM_ALL(127)));
    if (beyond == SM_DOUBT_BLANKS) found = SM_OR(found, sm_may_start_blanks(bytes, next));
    return SM_OR(found, SM_AT_MOST(SM_MAX(bytes, next), pair_limit));
}

SM_SHUFFLES SM_INLINE int sm_has_doubt(const sm_screen *screen, const uint8_t *text, int32_t length, sm_beyond_ascii beyond) {
    const sm_vector rows = SM_LOAD(screen->rows), pair_limit = SM_ALL(screen->pair_limit);
    sm_vector found = SM_ALL(0);
    for (; beyond == SM_DOUBT_ALL && length > 128; text += 128, length -= 128)
        if (sm_has_doubt_in_128(rows, pair_limit, text)) return 1;
    for (; beyond != SM_DOUBT_ALL && length > 64; text += 64, length -= 64)
        if (sm_has_wide_doubt_in_64(rows, pair_limit, text, beyond)) return 1;
    for (; length > 16; text += 16, length -= 16) found = SM_OR(found, sm_doubts(rows, pair_limit, text, beyond));
    found = SM_OR(found, SM_AND(sm_doubts(rows, pair_limit, text, beyond), SM_LOAD(SM_MASKS + 32 - length)));
    return SM_ANY(found);
}

SM_SHUFFLES static inline int sm_is_plain_shuffling(const sm_screen *screen, const uint8_t *text, int32_t length) {
    /* Each test is slower than the one before, which stops early in text that it cannot pass. */
    int32_t done = length > 128 ? sm_surely_plain(screen, text, length) : 0;
    text += done, length -= done;
    if (!sm_has_doubt(screen, text, length, SM_DOUBT_ALL)) return 1;
    if (screen->beyond_ascii == SM_DOUBT_BLANKS) return !sm_has_doubt(screen, text, length, SM_DOUBT_BLANKS);
    return screen->beyond_ascii == SM_DOUBT_NONE && !sm_has_doubt(screen, text, length, SM_DOUBT_NONE);
}

/* Keeps the bytes from `first` to `last`, unless one of those may belong to a character of the set beyond ASCII. */
SM_INLINE int sm_keep(const sm_stripping *how, int64_t row, size_t first, size_t last) {
    const uint8_t *text = SM_TEXT_OF(how->texts, row);
    if (SM_RARELY((text[first] | text[last]) >= 128) && (how->has_byte[text[first]] | how->has_byte[text[last]])) return 0;
    first = how->left ? first : 0;
    how->stripped[row] = (intptr_t)(text + first);
    how->stripped_lengths[row] = (int32_t)((how->right ? last + 1 : (size_t)how->lengths[row]) - first);
    return 1;
}

/* The first and the last eight bytes of a row. One that is shorter gives its first eight twice. */
SM_SHUFFLES SM_INLINE sm_vector sm_others_at_ends(const sm_stripping *how, sm_vector set, int64_t row) {
    const uint8_t *text = SM_TEXT_OF(how->texts, row);
    int32_t length = how->lengths[row];
    return SM_EQUALS(sm_members(set, SM_LOAD_HALVES(text, text + (length > 8 ? length - 8 : 0))), SM_ALL(0));
}

/* `others` has a bit for each of those 16 bytes that is not in the set. */
SM_INLINE int sm_strip_at_ends(const sm_stripping *how, int64_t row, uint32_t others) {
    int32_t length = how->lengths[row], seen = length < 8 ? length : 8;
    uint32_t inside = (1u << seen) - 1, head = others & inside, tail = others >> 8 & inside;
    if (SM_RARELY(!head || !tail)) return 0;
    return sm_keep(how, row, sm_first_place(head), length - seen + (sm_leading_zeros(tail) ^ 63));
}

/* For a row with more to drop, such as a padded one. */
SM_SHUFFLES SM_INLINE int sm_strip_whole(const sm_stripping *how, sm_vector set, int64_t row) {
    const uint8_t *text = SM_TEXT_OF(how->texts, row);
    if (how->lengths[row] > 32) return 0;
    sm_vector low = sm_members(set, SM_LOAD(text)), high = sm_members(set, SM_LOAD(text + 16));
    uint64_t kept = sm_bits_of(SM_EQUALS(low, SM_ALL(0)), SM_EQUALS(high, SM_ALL(0))) & ((UINT64_C(1) << how->lengths[row]) - 1);
    return kept && sm_keep(how, row, sm_first_place(kept), sm_leading_zeros(kept) ^ 63);
}

/* See sm_strip_rows. */
SM_SHUFFLES SM_INLINE int sm_strip_sides(sm_stripping how, int64_t row, int64_t rows, int left, int right) {
    const sm_vector set = SM_LOAD(how.rows);
    how.left = left, how.right = right;
    for (; row + 1 < rows; row += 2) {
        sm_prepare_read(SM_TEXT_OF(how.texts, row));
        uint32_t others = sm_bits_of(sm_others_at_ends(&how, set, row), sm_others_at_ends(&how, set, row + 1));
        if (SM_RARELY(!sm_strip_at_ends(&how, row, others))) break;
        if (SM_RARELY(!sm_strip_at_ends(&how, row + 1, others >> 16))) break;
    }
    while (row < rows && sm_strip_whole(&how, set, row)) row++;
    return (int)row;
}

SM_SHUFFLES static inline int sm_strip_shuffling(const sm_stripping *how, int row, int rows) {
    if (how->left && how->right) return sm_strip_sides(*how, row, rows, 1, 1);
    return sm_strip_sides(*how, row, rows, how->left, how->right);
}
#endif

/* Strips the rows from `row`, and gives the first that it leaves: one that has nothing left, is long and has much
   to drop, or may have a character of the set beyond ASCII at an end. */
static inline int sm_strip_rows(const sm_stripping *how, int row, int rows, int portable) {
#ifdef SM_SHUFFLES
    if (!portable && sm_can_shuffle()) return sm_strip_shuffling(how, row, rows);
#endif
    (void)how, (void)rows, (void)portable;
    return row;
}

/* Whether the text is all plain, with no doubtful pair. False may be a false alarm. Reads up to 17 bytes too many. */
static inline int sm_is_plain(const sm_screen *screen, const uint8_t *text, int32_t length, int portable) {
#ifdef SM_SHUFFLES
    if (!portable && sm_can_shuffle()) return sm_is_plain_shuffling(screen, text, length);
#endif
    (void)portable;
    for (int32_t i = 0; i < length; i++) {
        if (text[i] < 128) {
            if (!screen->is_plain[text[i]] || (text[i] <= screen->pair_limit && text[i + 1] <= screen->pair_limit)) return 0;
        } else if (screen->beyond_ascii != SM_DOUBT_NONE) {
            if (screen->beyond_ascii == SM_DOUBT_ALL || sm_may_start_blank(text[i], text[i + 1])) return 0;
        }
    }
    return 1;
}

#endif
