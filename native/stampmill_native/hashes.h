/* MD5, SHA-1, SHA-256, CRC-32 and two Murmur hashes. 32 bytes may be read past the end of each text. */
#ifndef STAMPMILL_HASHES_H
#define STAMPMILL_HASHES_H

#include <math.h>

#include "vectors.h"

/* SM_SHA and SM_CRC mark a function that uses the processor's instructions, and are defined only if it may have them. */
#if defined(SM_NEON) && defined(__GNUC__) && (defined(__linux__) || defined(__APPLE__))
#include <arm_acle.h>
#ifdef __APPLE__
#define SM_SHA
#define SM_CRC
static int sm_ask_for_sha(void) { return 1; }
static int sm_ask_for_crc(void) { return 1; }
#elif !defined(__clang__) || __clang_major__ >= 16
#include <sys/auxv.h>
#define SM_SHA __attribute__((target("+crypto")))
#define SM_CRC __attribute__((target("+crc")))
static int sm_ask_for_sha(void) { return (getauxval(AT_HWCAP) & HWCAP_SHA1) && (getauxval(AT_HWCAP) & HWCAP_SHA2); }
static int sm_ask_for_crc(void) { return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0; }
#endif
#elif defined(SM_SSE2) && defined(__GNUC__)
/* The CRC instruction of x86-64 has another polynomial than zlib's. */
#include <cpuid.h>
#include <immintrin.h>
#define SM_SHA __attribute__((target("sha,sse4.1")))
static int sm_ask_for_sha(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b >> 29 & 1);
}
#endif

#define SM_LANES 16 /* texts that MD5 works on at once, since each of its steps waits for the one before */

static uint32_t sm_md5_sines[64], sm_sha256_roots[64], sm_sha256_start[8], sm_crc_tables[8][256];
static const uint32_t SM_SHA1_START[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}; /* MD5's too */
static const uint32_t SM_SHA1_ROOTS[4] = {0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6};
static int sm_has_sha, sm_has_crc;

static uint32_t sm_fraction(double value) { return (uint32_t)((value - floor(value)) * 4294967296.0); }

/* The constants are made by their definitions in RFC 1321, FIPS 180-4 and RFC 1952. */
static void sm_prepare_hashes(void) {
    for (int i = 0, prime = 1; i < 64; i++) {
        int divisor;
        do {
            for (prime++, divisor = 2; prime % divisor; divisor++) {}
        } while (divisor < prime);
        sm_md5_sines[i] = sm_fraction(fabs(sin(i + 1.0)));
        sm_sha256_roots[i] = sm_fraction(cbrt(prime));
        if (i < 8) sm_sha256_start[i] = sm_fraction(sqrt(prime));
    }
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 64; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
            sm_crc_tables[bit / 8][byte] = crc;
        }
    }
#ifdef SM_SHA
    sm_has_sha = sm_ask_for_sha();
#endif
#ifdef SM_CRC
    sm_has_crc = sm_ask_for_crc();
#endif
}

SM_INLINE uint32_t sm_rotate(uint32_t word, int left) { return word << left | word >> (32 - left); }

SM_INLINE uint32_t sm_load32(const uint8_t *from) {
    uint32_t word;
    memcpy(&word, from, 4);
    return word;
}

SM_INLINE uint32_t sm_swap(uint32_t word) {
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

SM_INLINE int64_t sm_block_count(int64_t length) { return (length + 72) >> 6; }

/* One of the 64-byte blocks of a text, after which come a one bit, zeros, and its length in bits. */
SM_INLINE void sm_fill_block(uint8_t *block, const uint8_t *text, int64_t length, int64_t number, int is_big_endian) {
    int64_t rest = length - 64 * number;
    for (int half = 0; half < 2; half++) {
        int64_t left = rest - 32 * half;
        if (left <= 0) {
            memset(block + 32 * half, 0, 32);
            continue;
        }
        const uint8_t *from = text + 64 * number + 32 * half, *mask = SM_MASKS + 32 - (left < 32 ? left : 32);
        uint8_t kept[32];
        for (int i = 0; i < 32; i++) kept[i] = from[i] & mask[i];
        memcpy(block + 32 * half, kept, 32);
    }
    if (rest >= 0 && rest < 64) block[rest] = 0x80;
    if (rest < 56) {
        uint64_t bits = 8 * (uint64_t)length;
        if (is_big_endian) bits = (uint64_t)sm_swap((uint32_t)bits) << 32 | sm_swap((uint32_t)(bits >> 32));
        memcpy(block + 56, &bits, 8);
    }
}

#if defined(__GNUC__)
typedef uint32_t sm_lanes __attribute__((vector_size(16)));
#define SM_LANE_WIDTH 4
#else
typedef uint32_t sm_lanes;
#define SM_LANE_WIDTH 1
#endif
#define SM_GROUPS (SM_LANES / SM_LANE_WIDTH)

#if defined(SM_NEON) && defined(__GNUC__)
#define SM_ROTATE_LANES(words, left) (sm_lanes)vsriq_n_u32((uint32x4_t)(words << left), (uint32x4_t)words, 32 - left)
#else
#define SM_ROTATE_LANES(words, left) (words << left | words >> (32 - left))
#endif

#define SM_MD5_STEP(mixed, a, b, c, d, step, word, left)                                  \
    for (int g = 0; g < SM_GROUPS; g++) {                                                 \
        sm_lanes sum = a[g] + words[(word) & 15][g] + sm_md5_sines[step] + mixed(b[g], c[g], d[g]); \
        a[g] = b[g] + SM_ROTATE_LANES(sum, left);                                         \
    }
#define SM_MD5_ROUND(mixed, first, stride, start, s0, s1, s2, s3)           \
    for (int i = 0; i < 16; i += 4) {                                       \
        SM_MD5_STEP(mixed, a, b, c, d, first + i, stride * i + start, s0)   \
        SM_MD5_STEP(mixed, d, a, b, c, first + i + 1, stride * (i + 1) + start, s1) \
        SM_MD5_STEP(mixed, c, d, a, b, first + i + 2, stride * (i + 2) + start, s2) \
        SM_MD5_STEP(mixed, b, c, d, a, first + i + 3, stride * (i + 3) + start, s3) \
    }
#define SM_CHOOSE(x, y, z) ((z) ^ ((x) & ((y) ^ (z))))
#define SM_CHOOSE_BY_LAST(x, y, z) SM_CHOOSE(z, x, y)
#define SM_PARITY(x, y, z) ((x) ^ (y) ^ (z))
#define SM_MD5_LAST(x, y, z) ((y) ^ ((x) | ~(z)))
#define SM_MAJORITY(x, y, z) (((x) & (y)) | ((z) & ((x) | (y))))

static void sm_md5_blocks(sm_lanes state[4][SM_GROUPS], sm_lanes words[16][SM_GROUPS]) {
    sm_lanes a[SM_GROUPS], b[SM_GROUPS], c[SM_GROUPS], d[SM_GROUPS];
    for (int g = 0; g < SM_GROUPS; g++) a[g] = state[0][g], b[g] = state[1][g], c[g] = state[2][g], d[g] = state[3][g];
    SM_MD5_ROUND(SM_CHOOSE, 0, 1, 0, 7, 12, 17, 22)
    SM_MD5_ROUND(SM_CHOOSE_BY_LAST, 16, 5, 1, 5, 9, 14, 20)
    SM_MD5_ROUND(SM_PARITY, 32, 3, 5, 4, 11, 16, 23)
    SM_MD5_ROUND(SM_MD5_LAST, 48, 7, 0, 6, 10, 15, 21)
    for (int g = 0; g < SM_GROUPS; g++) {
        state[0][g] += a[g], state[1][g] += b[g], state[2][g] += c[g], state[3][g] += d[g];
    }
}

/* Hashes up to SM_LANES texts, and writes 16 bytes for each. */
static void sm_md5(uint8_t *digests, const int64_t *texts, const int32_t *lengths, int count) {
    union { sm_lanes lanes[4][SM_GROUPS]; uint32_t words[4][SM_LANES]; } state;
    union { sm_lanes lanes[16][SM_GROUPS]; uint32_t words[16][SM_LANES]; } input;
    uint8_t blocks[SM_LANES][64];
    int32_t longest = 0;
    for (int lane = 0; lane < count; lane++) longest = lengths[lane] > longest ? lengths[lane] : longest;
    for (int i = 0; i < 4; i++) {
        for (int lane = 0; lane < SM_LANES; lane++) state.words[i][lane] = SM_SHA1_START[i];
    }
    if (count < SM_LANES) memset(blocks, 0, sizeof blocks);
    for (int64_t number = 0; number < sm_block_count(longest); number++) {
        for (int lane = 0; lane < count; lane++) {
            sm_fill_block(blocks[lane], (const uint8_t *)(intptr_t)texts[lane], lengths[lane], number, 0);
        }
        for (int lane = 0; lane < SM_LANES; lane++) {
            for (int i = 0; i < 16; i++) input.words[i][lane] = sm_load32(blocks[lane] + 4 * i);
        }
        sm_md5_blocks(state.lanes, input.lanes);
        for (int lane = 0; lane < count; lane++) {
            if (number + 1 != sm_block_count(lengths[lane])) continue;
            for (int i = 0; i < 4; i++) memcpy(digests + 16 * lane + 4 * i, &state.words[i][lane], 4);
        }
    }
}

static void sm_sha1_block(uint32_t *state, const uint8_t *block) {
    uint32_t w[80], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (int i = 0; i < 80; i++) {
        w[i] = i < 16 ? sm_swap(sm_load32(block + 4 * i)) : sm_rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
        uint32_t mixed = i < 20 ? SM_CHOOSE(b, c, d) : i / 20 == 2 ? SM_MAJORITY(b, c, d) : SM_PARITY(b, c, d);
        uint32_t next = sm_rotate(a, 5) + mixed + e + SM_SHA1_ROOTS[i / 20] + w[i];
        e = d, d = c, c = sm_rotate(b, 30), b = a, a = next;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

static void sm_sha256_block(uint32_t *state, const uint8_t *block) {
    uint32_t w[64], a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 16; i++) w[i] = sm_swap(sm_load32(block + 4 * i));
    for (int i = 16; i < 64; i++) {
        uint32_t older = w[i - 15], newer = w[i - 2];
        w[i] = w[i - 16] + (sm_rotate(older, 25) ^ sm_rotate(older, 14) ^ older >> 3) + w[i - 7] +
               (sm_rotate(newer, 15) ^ sm_rotate(newer, 13) ^ newer >> 10);
    }
    for (int i = 0; i < 64; i++) {
        uint32_t first = h + (sm_rotate(e, 26) ^ sm_rotate(e, 21) ^ sm_rotate(e, 7)) + SM_CHOOSE(e, f, g) +
                         sm_sha256_roots[i] + w[i];
        uint32_t second = (sm_rotate(a, 30) ^ sm_rotate(a, 19) ^ sm_rotate(a, 10)) + SM_MAJORITY(a, b, c);
        h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

/* In these, w holds the next 16 words of the schedule, four to a vector. */
#if defined(SM_SHA) && defined(SM_NEON)
SM_SHA static void sm_sha1_block_by_cpu(uint32_t *state, const uint8_t *block) {
    uint32x4_t w[4], abcd = vld1q_u32(state);
    uint32_t e = state[4];
    for (int i = 0; i < 4; i++) w[i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(block + 16 * i)));
#pragma GCC unroll 20
    for (int i = 0; i < 20; i++) {
        uint32x4_t sum = vaddq_u32(w[i & 3], vdupq_n_u32(SM_SHA1_ROOTS[i / 5]));
        uint32_t next = vsha1h_u32(vgetq_lane_u32(abcd, 0));
        abcd = i < 5 ? vsha1cq_u32(abcd, e, sum) : i / 5 == 2 ? vsha1mq_u32(abcd, e, sum) : vsha1pq_u32(abcd, e, sum);
        e = next;
        if (i < 16) w[i & 3] = vsha1su1q_u32(vsha1su0q_u32(w[i & 3], w[(i + 1) & 3], w[(i + 2) & 3]), w[(i + 3) & 3]);
    }
    vst1q_u32(state, vaddq_u32(abcd, vld1q_u32(state)));
    state[4] += e;
}

SM_SHA static void sm_sha256_block_by_cpu(uint32_t *state, const uint8_t *block) {
    uint32x4_t w[4], front = vld1q_u32(state), back = vld1q_u32(state + 4);
    for (int i = 0; i < 4; i++) w[i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(block + 16 * i)));
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) {
        uint32x4_t sum = vaddq_u32(w[i & 3], vld1q_u32(sm_sha256_roots + 4 * i)), before = front;
        front = vsha256hq_u32(front, back, sum);
        back = vsha256h2q_u32(back, before, sum);
        if (i < 12) w[i & 3] = vsha256su1q_u32(vsha256su0q_u32(w[i & 3], w[(i + 1) & 3]), w[(i + 2) & 3], w[(i + 3) & 3]);
    }
    vst1q_u32(state, vaddq_u32(front, vld1q_u32(state)));
    vst1q_u32(state + 4, vaddq_u32(back, vld1q_u32(state + 4)));
}
#elif defined(SM_SHA)
SM_SHA static void sm_sha1_block_by_cpu(uint32_t *state, const uint8_t *block) {
    const __m128i reversed = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m128i w[4], start = _mm_shuffle_epi32(SM_LOAD(state), 0x1B), e = _mm_set_epi32((int)state[4], 0, 0, 0);
    __m128i abcd = start, before = start;
    for (int i = 0; i < 4; i++) w[i] = _mm_shuffle_epi8(SM_LOAD(block + 16 * i), reversed);
#pragma GCC unroll 20
    for (int i = 0; i < 20; i++) {
        __m128i sum = i ? _mm_sha1nexte_epu32(before, w[i & 3]) : _mm_add_epi32(e, w[0]);
        before = abcd;
        abcd = i < 5    ? _mm_sha1rnds4_epu32(abcd, sum, 0)
               : i < 10 ? _mm_sha1rnds4_epu32(abcd, sum, 1)
               : i < 15 ? _mm_sha1rnds4_epu32(abcd, sum, 2)
                        : _mm_sha1rnds4_epu32(abcd, sum, 3);
        __m128i part = _mm_xor_si128(_mm_sha1msg1_epu32(w[i & 3], w[(i + 1) & 3]), w[(i + 2) & 3]);
        w[i & 3] = _mm_sha1msg2_epu32(part, w[(i + 3) & 3]);
    }
    SM_STORE(state, _mm_shuffle_epi32(_mm_add_epi32(abcd, start), 0x1B));
    state[4] = (uint32_t)_mm_extract_epi32(_mm_sha1nexte_epu32(before, e), 3);
}

SM_SHA static void sm_sha256_block_by_cpu(uint32_t *state, const uint8_t *block) {
    const __m128i swapped = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    __m128i w[4], abef = _mm_set_epi32((int)state[0], (int)state[1], (int)state[4], (int)state[5]);
    __m128i cdgh = _mm_set_epi32((int)state[2], (int)state[3], (int)state[6], (int)state[7]);
    uint32_t one[4], other[4];
    for (int i = 0; i < 4; i++) w[i] = _mm_shuffle_epi8(SM_LOAD(block + 16 * i), swapped);
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) {
        __m128i sum = _mm_add_epi32(w[i & 3], SM_LOAD(sm_sha256_roots + 4 * i));
        cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sum);
        abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_shuffle_epi32(sum, 0x0E));
        __m128i part = _mm_sha256msg1_epu32(w[i & 3], w[(i + 1) & 3]);
        part = _mm_add_epi32(part, _mm_alignr_epi8(w[(i + 3) & 3], w[(i + 2) & 3], 4));
        w[i & 3] = _mm_sha256msg2_epu32(part, w[(i + 3) & 3]);
    }
    SM_STORE(one, abef);
    SM_STORE(other, cdgh);
    state[0] += one[3], state[1] += one[2], state[4] += one[1], state[5] += one[0];
    state[2] += other[3], state[3] += other[2], state[6] += other[1], state[7] += other[0];
}
#endif

/* Hashes up to SM_LANES texts, and writes `size` bytes for each: 20 for SHA-1, or 32 for SHA-256. */
static void sm_sha(uint8_t *digests, const int64_t *texts, const int32_t *lengths, int count, int size, int portable) {
    void (*add_block)(uint32_t *, const uint8_t *) = size == 20 ? sm_sha1_block : sm_sha256_block;
    uint32_t states[SM_LANES][8];
    uint8_t blocks[SM_LANES][64];
#ifdef SM_SHA
    if (sm_has_sha && !portable) add_block = size == 20 ? sm_sha1_block_by_cpu : sm_sha256_block_by_cpu;
#endif
    /* The blocks are filled ahead, since a CPU is slow to load as a whole what it has just stored in parts. */
    for (int lane = 0; lane < count; lane++) {
        sm_fill_block(blocks[lane], (const uint8_t *)(intptr_t)texts[lane], lengths[lane], 0, 1);
        memcpy(states[lane], sm_sha256_start, 32);
        if (size == 20) memcpy(states[lane], SM_SHA1_START, 20);
    }
    for (int lane = 0; lane < count; lane++) {
        add_block(states[lane], blocks[lane]);
        for (int64_t number = 1; number < sm_block_count(lengths[lane]); number++) {
            sm_fill_block(blocks[lane], (const uint8_t *)(intptr_t)texts[lane], lengths[lane], number, 1);
            add_block(states[lane], blocks[lane]);
        }
    }
    for (int lane = 0; lane < count; lane++) {
        for (int i = 0; i < 8; i++) states[lane][i] = sm_swap(states[lane][i]);
        memcpy(digests + size * lane, states[lane], 32);
    }
}

static void sm_write_hex(uint8_t *__restrict to, const uint8_t *__restrict bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t high = bytes[i] >> 4, low = bytes[i] & 15;
        to[2 * i] = high + (high < 10 ? '0' : 'a' - 10);
        to[2 * i + 1] = low + (low < 10 ? '0' : 'a' - 10);
    }
}

SM_INLINE uint32_t sm_crc_word(uint32_t crc, uint64_t word) {
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; i++) crc ^= sm_crc_tables[7 - i][word >> 8 * i & 255];
    return crc;
}

/* Zeros before a text leave a CRC of 0 as it is. So the last 0 to 7 bytes are one step too, once the CRC so older has
   been mixed into them, and no branch depends on how many they are. */
#define SM_CRC_OF_ROWS(add_word)                                                   \
    for (int row = 0; row < rows; row++) {                                         \
        const uint8_t *text = (const uint8_t *)(intptr_t)texts[row];               \
        uint32_t crc = 0xFFFFFFFF;                                                 \
        int32_t left = lengths[row];                                               \
        for (; left >= 8; left -= 8, text += 8) crc = add_word(crc, sm_load64(text)); \
        uint64_t last = (sm_load64(text) ^ crc) << (63 - 8 * left) << 1;           \
        out[row] = (uint32_t)~(add_word(0, last) ^ (uint32_t)((uint64_t)crc >> 8 * left)); \
    }

#ifdef SM_CRC
SM_CRC static void sm_crc32_by_cpu(int64_t *out, const int64_t *texts, const int32_t *lengths, int rows) {
    SM_CRC_OF_ROWS(__crc32d)
}
#endif

static void sm_crc32(int64_t *out, const int64_t *texts, const int32_t *lengths, int rows, int portable) {
#ifdef SM_CRC
    if (sm_has_crc && !portable) {
        sm_crc32_by_cpu(out, texts, lengths, rows);
        return;
    }
#endif
    SM_CRC_OF_ROWS(sm_crc_word)
}

/* The last 0 to 3 bytes of a text. */
SM_INLINE uint32_t sm_tail(const uint8_t *text, int32_t length) {
    return sm_load32(text + (length & ~3)) & (((uint32_t)1 << 8 * (length & 3)) - 1);
}

/* With Kafka's seed. */
SM_INLINE uint32_t sm_murmur2(const uint8_t *text, int32_t length) {
    const uint32_t factor = 0x5BD1E995;
    uint32_t hash = 0x9747B28C ^ (uint32_t)length;
    for (int32_t i = 0; i + 4 <= length; i += 4) {
        uint32_t word = sm_load32(text + i) * factor;
        hash = hash * factor ^ (word ^ word >> 24) * factor;
    }
    hash = (hash ^ sm_tail(text, length)) * (length & 3 ? factor : 1);
    hash = (hash ^ hash >> 13) * factor;
    return hash ^ hash >> 15;
}

SM_INLINE uint32_t sm_murmur3_word(uint32_t word) { return sm_rotate(word * 0xCC9E2D51, 15) * 0x1B873593; }

/* The 32-bit form, with the seed 0. */
SM_INLINE uint32_t sm_murmur3(const uint8_t *text, int32_t length) {
    uint32_t hash = 0;
    for (int32_t i = 0; i + 4 <= length; i += 4) {
        hash = sm_rotate(hash ^ sm_murmur3_word(sm_load32(text + i)), 13) * 5 + 0xE6546B64;
    }
    hash ^= sm_murmur3_word(sm_tail(text, length)) ^ (uint32_t)length;
    hash = (hash ^ hash >> 16) * 0x85EBCA6B;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35;
    return hash ^ hash >> 16;
}

#endif
