/* Each function gives a bit for each of 32 places in a text, from the lowest. */
#ifndef STAMPMILL_PLACES_H
#define STAMPMILL_PLACES_H

#include "vectors.h"

/* The places of a byte that has another `distance` after it. */
SM_INLINE uint32_t sm_places_of_ends(const uint8_t *text, uint8_t first, int64_t distance, uint8_t last, int portable) {
    uint32_t places = 0;
#if defined(SM_NEON) || defined(SM_SSE2)
#define SM_HAS_ENDS(at) SM_AND(SM_EQUALS(SM_LOAD(at), SM_ALL(first)), SM_EQUALS(SM_LOAD(at + distance), SM_ALL(last)))
    if (!portable) return sm_bits_of(SM_HAS_ENDS(text), SM_HAS_ENDS(text + 16));
#endif
    for (int i = 0; i < 32; i++) places |= (uint32_t)(text[i] == first && text[i + distance] == last) << i;
    return places;
}

SM_INLINE uint32_t sm_places_of(const uint8_t *text, uint8_t byte, int portable) {
    return sm_places_of_ends(text, byte, 0, byte, portable);
}

/* In UTF-8, the top bits 0xC0 start a character beyond ASCII, and 0x80 go on with one. */
SM_INLINE uint32_t sm_places_of_kind(const uint8_t *text, uint8_t top_bits, int portable) {
    uint32_t places = 0;
#if defined(SM_NEON) || defined(SM_SSE2)
#define SM_IS_OF_KIND(at) SM_EQUALS(SM_AND(SM_LOAD(at), SM_ALL(0xC0)), SM_ALL(top_bits))
    if (!portable) return sm_bits_of(SM_IS_OF_KIND(text), SM_IS_OF_KIND(text + 16));
#endif
    for (int i = 0; i < 32; i++) places |= (uint32_t)((text[i] & 0xC0) == top_bits) << i;
    return places;
}

#endif
