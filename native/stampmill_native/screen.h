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
    /* The test for ASCII is the quickest, and stops early in other text. */
    if (!sm_has_doubt(screen, text, length, SM_DOUBT_ALL)) return 1;
    if (screen->beyond_ascii == SM_DOUBT_BLANKS) return !sm_has_doubt(screen, text, length, SM_DOUBT_BLANKS);
    return screen->beyond_ascii == SM_DOUBT_NONE && !sm_has_doubt(screen, text, length, SM_DOUBT_NONE);
}

/* See sm_strip_rows. A place's bit is set if its byte is in the text and not in the set. */
SM_SHUFFLES static inline int sm_strip_shuffling(const sm_stripping *how, int row, int rows) {
    const sm_vector set = SM_LOAD(how->rows), zero = SM_ALL(0);
    const sm_stripping own = *how; /* a copy, which the stores below cannot change */
    for (; row < rows; row++) {
        const uint8_t *text = (const uint8_t *)(intptr_t)own.texts[row];
        int32_t length = own.lengths[row];
        sm_prepare_read(text);
        if (SM_RARELY(length > 32)) break;
        uint32_t others = sm_bits_of(SM_EQUALS(sm_members(set, SM_LOAD(text)), zero), SM_EQUALS(sm_members(set, SM_LOAD(text + 16)), zero));
        uint64_t kept = others & ((UINT64_C(1) << length) - 1);
        if (SM_RARELY(!kept)) break;
        size_t first = own.left ? sm_leading_zeros(kept & (0 - kept)) ^ 63 : 0;
        size_t last = own.right ? sm_leading_zeros(kept) ^ 63 : (size_t)length - 1;
        if (SM_RARELY((text[first] | text[last]) >= 128) && (own.has_byte[text[first]] | own.has_byte[text[last]])) break;
        own.stripped[row] = (intptr_t)(text + first);
        own.stripped_lengths[row] = (int32_t)(last + 1 - first);
    }
    return row;
}
#endif

/* Strips the rows from `row`, and gives the first that it leaves: one that is long, has nothing left, or may have a
   character of the set beyond ASCII at an end. */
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
