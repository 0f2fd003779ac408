"""Kernels that test text against a rule, and escape it by a table."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from .registers cimport (ALL_TRUE, DONE, FAILED, TOO_MANY_ROWS, Block, Kernel, Register, arena_take, blank,
                         is_over_budget, packed_size, set_text, strict_result, text_of)
from .utf8 cimport point_at, point_size
from .vectors cimport DOUBT_ALL, DOUBT_BLANKS, DOUBT_NONE, BeyondAscii, Screen, is_plain, load64
from .writing cimport pack, reserve, size_if_short

from unicodedata import category


cdef extern from "Python.h" nogil:
    bint is_space "Py_UNICODE_ISSPACE"(Py_UCS4 character)  # a table look-up, which needs no GIL


cdef enum:  # bits of what a rule says of a character
    REFUSED = 1
    NOT_FIRST = 2
    NOT_LAST = 4
    STARTS_PAIR = 8
    DOUBTFUL_FIRST = 16
    DOUBTFUL_LAST = 32


cdef enum:  # the flags of stampmill.ops.text.Nameless
    WHOLE = 1
    FIRST = 2
    ROOT = 4
    LAST = 8
    INNER = 16


cdef enum:
    CODE_POINTS = 0x110000

cdef enum:  # what is known of a character
    NOT_SEEN
    WORD_CHARACTER
    SYMBOL

# Filled as characters are met. Two threads that race here write the same byte.
cdef uint8_t CHARACTER_CLASSES[CODE_POINTS]


cdef void fill_sure_set(Screen* screen, set paired):
    """Of each four neighbouring bytes it takes the first few or the last few, whichever are more."""
    cdef uint8_t is_sure[128]
    cdef int start, first, last, byte
    memcpy(is_sure, screen.is_plain, 128)
    for byte in paired:
        is_sure[byte] = False
    for start in range(0, 128, 4):
        first = last = 0
        while first < 4 and is_sure[start + first]:
            first += 1
        while last < 4 and is_sure[start + 3 - last]:
            last += 1
        screen.sure_addends[start // 4] = <uint8_t>(128 - start - first if first >= last else last - start - 4)
        for byte in range(start if first >= last else start + 4 - last, start + first if first >= last else start + 4):
            screen.sure_rows[byte & 15] |= 1 << (byte >> 4)


cdef void fill_screen(Screen* screen, set doubtful, set paired, BeyondAscii beyond_ascii):
    """Each doubtful pair has two bytes that are at most a slash, and starts with one of those in `paired`."""
    for byte in set(range(128)) - doubtful:
        screen.is_plain[byte] = True
        screen.rows[byte & 15] |= 1 << (byte >> 4)
    screen.pair_limit, screen.beyond_ascii = ord("/") if paired else 0, beyond_ascii
    fill_sure_set(screen, paired)


cdef struct Joined:  # all of a block's texts as one
    const uint8_t* text  # NULL if they are too long to be worth a copy
    int64_t size


cdef inline int join(Joined* joined, const Register* texts, Block* block) except -1 nogil:
    """A copy lasts until the arena is next used."""
    if texts.is_packed:
        joined.text, joined.size = text_of(texts, 0), packed_size(texts, block.rows)
        return 0
    joined.text, joined.size = NULL, size_if_short(texts, block.rows) if block.rows > 1 else -1
    if joined.size >= 0:
        joined.text = reserve(block, joined.size)
        pack(block.arena.next, NULL, texts, block.rows)
        block.arena.next[joined.size] = c"a"  # the screen reads one byte more, which must raise no doubt
    return 0


cdef inline bint is_all_plain(const Screen* screen, Joined joined, const Block* block) noexcept nogil:
    return joined.text and is_plain(screen, joined.text, joined.size, block.portable)


cdef inline bint has_empty(Register texts, Py_ssize_t rows) noexcept nogil:
    """A null does not count."""
    cdef int32_t signs = 0
    cdef Py_ssize_t row
    if texts.status:
        for row in range(rows):
            signs |= (texts.lengths[row] | texts.status[row]) - 1
    else:
        for row in range(rows):
            signs |= texts.lengths[row] - 1
    return signs < 0


cdef inline uint32_t decoded(const uint8_t* text, int32_t* position) noexcept nogil:
    """Reads the character at `position`, and moves past it."""
    text += position[0]
    position[0] += point_size(text[0])
    return point_at(text)


cdef int classify(uint32_t code) except -1 with gil:
    character = chr(code)
    CHARACTER_CLASSES[code] = WORD_CHARACTER if character.isalnum() or category(character)[0] == "M" else SYMBOL
    return 0


cdef inline int is_symbol(uint32_t character) except -1 nogil:
    if character >= CODE_POINTS:
        return True
    if CHARACTER_CLASSES[character] == NOT_SEEN:
        classify(character)
    return CHARACTER_CLASSES[character] == SYMBOL


cdef inline int has_symbol(const uint8_t* text, int32_t length) except -1 nogil:
    """Whether any character beyond ASCII is no word character. It steps over ASCII eight bytes at a time."""
    cdef int32_t i = 0
    while i < length:
        if text[i] >= 128:
            if is_symbol(decoded(text, &i)):
                return True
        else:
            i += 1 if load64(text + i) & 0x8080808080808080ULL else 8
    return False


cdef inline bint is_plain_uri(const Screen* screen, const uint8_t* text, int32_t length, bint portable) noexcept nogil:
    """Whether the text is plain but for the two slashes after a scheme."""
    cdef int32_t slash = 0
    while slash < length and text[slash] != c"/":
        slash += 1
    if slash == 0 or slash + 2 >= length or text[slash - 1] != c":" or text[slash + 1] != c"/":
        return False
    return is_plain(screen, text, slash, portable) and is_plain(screen, text + slash + 1, length - slash - 1, portable)


cdef inline bint is_option(const uint8_t* text, int32_t length) noexcept nogil:
    if length < 2 or text[0] != c"-":
        return False
    cdef int32_t letter = 1 + (text[1] == c"-")
    return letter < length and c"a" <= (text[letter] | 0x20) <= c"z"


cdef inline bint is_nameless(const uint8_t* text, int32_t start, int32_t end) noexcept nogil:
    cdef int dots = 0
    cdef uint32_t character
    while start < end:
        character = decoded(text, &start)
        dots += character == c"."
        if dots > 2 or not (character == c"." or is_space(character)):
            return False
    return True


cdef int nameless_segments(const uint8_t* text, int32_t length) noexcept nogil:
    """The flags for the segments with no name in a text that is not empty."""
    cdef int32_t start = 0, end
    cdef int found = WHOLE
    cdef bint is_in_root = False
    while start <= length:
        end = start
        while end < length and text[end] != c"/" and text[end] != c"\\":
            end += 1
        if start == 0:
            is_in_root = end == 0 or text[end - 1] == c":"
        if not is_nameless(text, start, end):
            found &= ~WHOLE
            is_in_root &= start == 0
        elif end - start == length:
            break
        elif start == 0 and (end == 0 or (end == 1 and text[0] == c".")):
            found |= FIRST
        elif end > start:
            found |= INNER
        else:
            found |= LAST if end == length else ROOT if is_in_root else INNER
        start = end + 1
    return found


cdef class Passes(Kernel):
    """`rule` has the fields of stampmill.ops.text.Constraint."""

    cdef uint8_t verdicts[256]  # by code point
    cdef uint8_t pairs[128][16]  # a bit for each second character
    cdef bint refuses_empty, refuses_symbols, refuses_dot, refuses_dots, refuses_options, allows_uris, has_edges
    cdef int nameless
    cdef Screen screen
    cdef Screen strict_screen  # it also doubts, anywhere in a value, the bytes that matter only at its ends

    def __init__(self, int out, args, rule):
        Kernel.__init__(self, out, args)
        for characters, verdict in ((rule.characters, REFUSED), (rule.first, NOT_FIRST), (rule.last, NOT_LAST)):
            for character in characters:
                self.verdicts[ord(character)] |= verdict
        for first, second in map(str.encode, rule.pairs):
            self.verdicts[first] |= STARTS_PAIR
            self.pairs[first][second >> 3] |= 1 << (second & 7)
        self.refuses_empty, self.refuses_symbols = rule.empty, rule.symbols
        self.refuses_dot, self.refuses_dots = "." in rule.segments, ".." in rule.segments
        self.refuses_options, self.nameless = rule.options, rule.nameless
        self.allows_uris = not rule.nameless & ROOT and "//" not in rule.pairs
        # The screens pass most values in one step. Those with a doubtful byte or pair of bytes get the exact test.
        # A segment with no name shows as a pair of spaces, dots or slashes, or as one of those at an end of the value.
        sequences = {*rule.pairs, *rule.segments}
        pairs = {sequence for sequence in sequences if len(sequence) == 2 and max(sequence) <= "/"}
        doubtful = {*rule.characters, *[sequence[0] for sequence in sequences - pairs]}
        firsts, lasts = {*rule.first, *"-" * rule.options}, set(rule.last)
        if rule.nameless:
            doubtful.update("\\\t\n\v\f\r\x1c\x1d\x1e\x1f")
            firsts.update(" ./" if rule.nameless & FIRST else " .")
            lasts.update(" ./")
        for characters, verdict in ((firsts, DOUBTFUL_FIRST), (lasts, DOUBTFUL_LAST)):
            for character in characters:
                self.verdicts[ord(character)] |= verdict
        self.has_edges = bool(firsts or lasts)
        paired = {ord(pair[0]) for pair in pairs} | set(b" ./" if rule.nameless else b"")
        beyond_ascii = DOUBT_BLANKS if max(rule.characters, default="") <= "\xa0" else DOUBT_ALL
        fill_screen(&self.screen, set(map(ord, doubtful)), paired, beyond_ascii)
        beyond_ascii = DOUBT_ALL if rule.symbols else beyond_ascii
        fill_screen(&self.strict_screen, set(map(ord, doubtful | firsts | lasts)), paired, beyond_ascii)

    cdef int run(self, Block* block) except -1 nogil:
        cdef int64_t* out = strict_result(self, block).values
        cdef Register source = block.registers[self.a]
        cdef Screen screen = self.screen  # a local copy, which the compiler can keep in registers
        cdef bint portable = block.portable, has_edges = self.has_edges, refuses_symbols = self.refuses_symbols
        cdef const uint8_t* text
        cdef int32_t length
        cdef int row, rows = block.rows
        cdef Joined joined
        join(&joined, &source, block)
        if is_all_plain(&self.strict_screen, joined, block):
            if not (self.refuses_empty and has_empty(source, rows)):
                block.registers[self.out].values = ALL_TRUE
                return DONE
            for row in range(rows):
                out[row] = source.lengths[row] > 0
            return DONE
        cdef bint are_all_plain = (has_edges or refuses_symbols) and is_all_plain(&screen, joined, block)
        for row in range(rows):
            text, length = text_of(&source, row), source.lengths[row]
            if length == 0:
                out[row] = not self.refuses_empty
            elif has_edges and (
                self.verdicts[text[0]] & DOUBTFUL_FIRST or self.verdicts[text[length - 1]] & DOUBTFUL_LAST
            ):
                out[row] = self.passes_exactly(text, length)
            elif are_all_plain or is_plain(&screen, text, length, portable):
                out[row] = not (refuses_symbols and has_symbol(text, length))
            elif self.allows_uris and is_plain_uri(&screen, text, length, portable):
                out[row] = not (refuses_symbols and has_symbol(text, length))
            else:
                out[row] = self.passes_exactly(text, length)
        return DONE

    cdef int passes_exactly(self, const uint8_t* text, int32_t length) except -1 nogil:
        cdef int32_t i = 0, dots = 0  # in this segment; -1 once it holds anything else
        cdef uint32_t character
        cdef uint8_t following
        cdef bint has_slash = False
        if self.verdicts[text[0]] & NOT_FIRST or self.verdicts[text[length - 1]] & NOT_LAST:
            return False
        if self.refuses_options and is_option(text, length):
            return False
        while i < length:
            character = decoded(text, &i)
            if character >= CODE_POINTS or (character >= 128 and self.refuses_symbols and is_symbol(character)):
                return False
            if character < 256 and self.verdicts[character] & REFUSED:
                return False
            if character < 128 and self.verdicts[character] & STARTS_PAIR and i < length and text[i] < 128:
                following = text[i]
                if self.pairs[character][following >> 3] & (1 << (following & 7)):
                    return False
            if character == c"/" or character == c"\\":
                if self.refuses_segment(dots):
                    return False
                dots, has_slash = 0, True
            else:
                dots = dots + 1 if character == c"." and dots >= 0 else -1
        if self.refuses_segment(dots):
            return False
        if has_slash:
            return not (self.nameless and self.nameless & nameless_segments(text, length))
        return not (self.nameless & WHOLE and is_nameless(text, 0, length))

    cdef inline bint refuses_segment(self, int32_t dots) noexcept nogil:
        return (dots == 1 and self.refuses_dot) or (dots == 2 and self.refuses_dots)


cdef class Escape(Kernel):
    cdef list owners
    cdef const uint8_t* replacements[256]  # NULL keeps the byte
    cdef int32_t sizes[256]
    cdef int64_t limit
    cdef Screen screen

    def __init__(self, int out, args, replacements, int64_t limit):
        Kernel.__init__(self, out, args)
        self.limit = limit
        self.owners = []
        for byte in range(256):
            self.sizes[byte] = 1
        for byte, text in replacements:
            self.owners.append(text.encode())
            self.replacements[byte], self.sizes[byte] = self.owners[-1], len(self.owners[-1])
        replaced = set(dict(replacements))
        fill_screen(&self.screen, replaced, set(), DOUBT_ALL if max(replaced, default=0) > 127 else DOUBT_NONE)

    cdef int run(self, Block* block) except -1 nogil:
        cdef Register* out = strict_result(self, block)
        cdef Register source = block.registers[self.a]
        cdef Screen screen = self.screen
        cdef const uint8_t* text
        cdef uint8_t* to
        cdef int32_t i, length
        cdef int64_t size
        cdef int row
        cdef Joined joined
        join(&joined, &source, block)
        if is_all_plain(&screen, joined, block):
            out.values, out.lengths, out.is_packed = source.values, source.lengths, source.is_packed
            return DONE
        for row in range(block.rows):
            text, length = text_of(&source, row), source.lengths[row]
            if is_plain(&screen, text, length, block.portable):
                set_text(out, row, text, length)
                continue
            size = 0
            for i in range(length):
                size += self.sizes[text[i]]
            if size > self.limit:
                blank(block, out, row, FAILED)
                continue
            if is_over_budget(block, size):
                return TOO_MANY_ROWS
            to = arena_take(&block.arena, size)
            set_text(out, row, to, size)
            for i in range(length):
                if self.replacements[text[i]]:
                    memcpy(to, self.replacements[text[i]], self.sizes[text[i]])
                else:
                    to[0] = text[i]
                to += self.sizes[text[i]]
        return DONE
