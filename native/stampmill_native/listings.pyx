# cython: boundscheck=False, wraparound=False
"""Cuts the paths out of a listing's lines, and looks them up among the expected ones."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memchr, memcmp, memcpy, memset

from .vectors cimport prefetch


cdef enum:  # as `Found` in io/stores/path_sets.py
    FILE = 1
    HOLDS_FILE = 2
    FOLDER = 4
    UNSURE_STORE = 8

cdef enum:
    AHEAD = 32  # keys whose slots are fetched from memory together
    LENGTHS = 1024


cdef inline uintptr_t address_of(object buffer) except? 0:
    return 0 if buffer is None else buffer.address


cdef inline bint is_date(const uint8_t* text, const uint8_t* end) noexcept nogil:
    return end - text >= 10 and 48 <= text[0] <= 57 and text[4] == b"-" and text[7] == b"-"


cdef const uint8_t* after_fields(
    const uint8_t* text, const uint8_t* end, int fields, int date_field, int gap
) noexcept nogil:
    """Where the path starts, or NULL if the line has another shape."""
    cdef const uint8_t* start
    cdef int field
    for field in range(fields):
        while text < end and text[0] == b" ":
            text += 1
        start = text
        while text < end and text[0] != b" ":
            text += 1
        if field == 0 and text - start > 5 and memcmp(start, b"gs://", 5) == 0:
            return start
        if text == end or (field == date_field and not is_date(start, text)):
            return NULL
    return text + gap if end - text > gap else NULL


cdef inline bint has_message(const uint8_t* text, const uint8_t* end) noexcept nogil:
    while True:
        text = <const uint8_t*>memchr(text, b":", end - text)
        if not text or text + 1 == end:
            return False
        text += 1
        if text[0] == b" ":
            return True


def cut_paths(bytes data, int fields, int date_field, int gap, bint has_modes, read_other, allocate):
    """Gives the number of lines, the number of paths, and the offsets and the text of an Arrow array of them."""
    cdef const uint8_t* line = data
    cdef const uint8_t* stop = line + len(data)
    cdef const uint8_t* line_end
    cdef const uint8_t* end
    cdef const uint8_t* path
    cdef int32_t size = 0, count = 0, lines = 0
    cdef bytes other
    offsets_buffer, text_buffer = allocate(4 * (len(data) // 2 + 2)), allocate(len(data) + 1)
    cdef int32_t* offsets = <int32_t*>address_of(offsets_buffer)
    cdef uint8_t* text = <uint8_t*>address_of(text_buffer)
    offsets[0] = 0
    while line < stop:
        line_end = <const uint8_t*>memchr(line, b"\n", stop - line)
        if not line_end:
            line_end = stop
        end = line_end - (line_end > line and (line_end - 1)[0] == b"\r")
        lines += 1
        if end > line:
            path = line
            if fields:
                path = after_fields(line, end, fields, date_field, gap)
            elif has_message(line, end):
                path = NULL
            if path:
                memcpy(text + size, path, end - path)
                size += end - path
                if end - path > 1 and (end - 1)[0] == b":" and (end - 2)[0] == b"/":
                    size -= 1
                elif has_modes and line[0] == b"d":
                    text[size] = b"/"
                    size += 1
            else:
                other = read_other((<char*>line)[:end - line], lines)[:end - line]
                memcpy(text + size, <const char*>other, len(other))
                size += len(other)
            if size > offsets[count]:
                count += 1
                offsets[count] = size
        line = line_end + (line_end < stop)
    return lines, count, offsets_buffer.slice(0, 4 * count + 4), text_buffer.slice(0, size)


cdef struct Key:
    const uint8_t* text
    int32_t length
    uint32_t host  # a hash of the bucket or the host, or 0 if the path names none


cdef inline uint32_t hash_of(const uint8_t* text, int64_t length) noexcept nogil:
    cdef uint64_t value = length, word = 0
    cdef int64_t i = 0
    while i + 8 < length:
        memcpy(&word, text + i, 8)
        value = (value ^ word) * <uint64_t>0x9E3779B97F4A7C15ULL
        value ^= value >> 32
        i += 8
    if length >= 8:
        memcpy(&word, text + length - 8, 8)
    elif length:
        memcpy(&word, text, length)
    value = (value ^ word) * <uint64_t>0x9E3779B97F4A7C15ULL
    return <uint32_t>((value ^ value >> 32) * <uint64_t>0x9E3779B97F4A7C15ULL >> 32)


cdef inline Key key_of(const uint8_t* text, const uint8_t* end) noexcept nogil:
    """A path without its scheme, its host, and the slashes and dots around it."""
    cdef Key key
    cdef const uint8_t* place = text
    cdef const uint8_t* host
    cdef const uint8_t* host_end = NULL
    key.host = 0
    while place < end and (97 <= place[0] | 32 <= 122 or 48 <= place[0] <= 57):
        place += 1
    if place - text >= 2 and end - place >= 3 and memcmp(place, b"://", 3) == 0:
        host = text = place + 3
        while text < end and text[0] != b"/":
            if text[0] == b":" and not host_end:
                host_end = text
            text += 1
        if not host_end:
            host_end = text
        if host_end > host:
            key.host = hash_of(host, host_end - host) | 1
    while text < end and (text[0] == b"/" or (text[0] == b"." and end - text > 1 and text[1] == b"/")):
        text += 1
    while text < end and (end - 1)[0] == b"/":
        end -= 1
    key.text, key.length = text, end - text
    return key


cdef inline bint is_same(const Key* one, const uint8_t* text, int32_t length) noexcept nogil:
    return one.length == length and memcmp(one.text, text, length) == 0


cdef class PathSet:
    """The expected paths, in a hash table. A slot holds a key's hash, and its index plus one."""

    cdef list held
    cdef Key* keys
    cdef uint64_t* slots
    cdef uint8_t* found
    cdef uint32_t* firsts  # for each key, the index of the first that equals it
    cdef uint32_t mask
    cdef int64_t count
    cdef int64_t last_found
    cdef bint has_one_host
    cdef int32_t shortest
    cdef uint8_t has_length[LENGTHS]
    cdef tuple unfinished_ends

    def __init__(self, list arrays, tuple unfinished_ends, allocate):
        cdef int64_t size = 16, done = 0
        self.count = sum([len(array) for array in arrays])
        while 2 * size < 3 * self.count:
            size *= 2
        sizes = (self.count + 1, sizeof(Key) * self.count + 1, 8 * size, 4 * self.count + 1)
        self.held = [*map(allocate, sizes), arrays]
        self.found = <uint8_t*>address_of(self.held[0])
        self.keys = <Key*>address_of(self.held[1])
        self.slots = <uint64_t*>address_of(self.held[2])
        self.firsts = <uint32_t*>address_of(self.held[3])
        self.mask, self.shortest, self.has_one_host = size - 1, 0x7FFFFFFF, True
        self.unfinished_ends = unfinished_ends
        memset(self.found, 0, self.count)
        memset(self.slots, 0, 8 * size)
        for array in arrays:
            if len(array):
                _, offsets, text = array.buffers()
                self.add(<int32_t*>address_of(offsets) + <int64_t>array.offset, <uint8_t*>address_of(text), done,
                         len(array))
                done += len(array)

    cdef void add(self, const int32_t* offsets, const uint8_t* text, int64_t base, int64_t count) noexcept nogil:
        cdef uint32_t hashes[AHEAD]
        cdef uint32_t place, other
        cdef int64_t start = 0, i, index
        cdef Key* key
        while start < count:
            for i in range(min(count - start, <int64_t>AHEAD)):
                key = &self.keys[base + start + i]
                key[0] = key_of(text + offsets[start + i], text + offsets[start + i + 1])
                hashes[i] = hash_of(key.text, key.length)
                prefetch(&self.slots[hashes[i] & self.mask])
            for i in range(min(count - start, <int64_t>AHEAD)):
                index = base + start + i
                key, place = &self.keys[index], hashes[i] & self.mask
                self.firsts[index] = index
                self.has_one_host &= key.host == self.keys[0].host
                if not key.length:
                    continue
                self.has_length[key.length % LENGTHS] = True
                self.shortest = min(self.shortest, key.length)
                while self.slots[place]:
                    other = <uint32_t>self.slots[place] - 1
                    if self.slots[place] >> 32 == hashes[i] and self.keys[other].host == key.host:
                        if is_same(&self.keys[other], key.text, key.length):
                            self.firsts[index] = other
                            break
                    place = (place + 1) & self.mask
                else:
                    self.slots[place] = <uint64_t>hashes[i] << 32 | <uint64_t>(index + 1)
            start += AHEAD

    cdef void note(self, const Key* key, uint32_t hashed, uint8_t what) noexcept nogil:
        cdef uint32_t place = hashed & self.mask, index, host = 0
        cdef const Key* expected
        while self.slots[place]:
            if self.slots[place] >> 32 == hashed:
                index = <uint32_t>self.slots[place] - 1
                expected = &self.keys[index]
                if is_same(expected, key.text, key.length) and (
                    expected.host == key.host or not expected.host or not key.host
                ):
                    self.found[index] |= what | (UNSURE_STORE if host and expected.host else 0)
                    host |= expected.host
                    self.last_found = index
            place = (place + 1) & self.mask

    cdef inline bint note_in_order(self, const Key* key, uint8_t what) noexcept nogil:
        """Most listings follow the order of the runs, and then the table need not be fetched from memory."""
        cdef int64_t index = self.last_found + 1
        if not self.has_one_host or (key.host and key.host != self.keys[0].host):
            return False
        if index == self.count or not is_same(&self.keys[index], key.text, key.length):
            index -= 1
            if not is_same(&self.keys[index], key.text, key.length):
                return False
        self.found[self.firsts[index]] |= what
        self.last_found = index
        return True

    cdef bint is_unfinished(self, const uint8_t* text, int32_t length):
        """Takes the part of a path below an expected folder, which starts with a slash."""
        cdef const uint8_t* end = text + length
        cdef const uint8_t* name = text + 1
        cdef const uint8_t* name_end
        cdef bint is_hidden
        cdef bytes part
        while name < end:
            name_end = <const uint8_t*>memchr(name, b"/", end - name)
            if not name_end:
                name_end = end
            is_hidden = name[0] == b"_" or (name[0] == b"." and name_end - name > 1)
            if is_hidden and not memchr(name, b"=", name_end - name):
                return end - name != 8 or memcmp(name, b"_SUCCESS", 8) != 0
            name = name_end + 1
        for part in self.unfinished_ends:
            if length >= len(part) and memcmp(text + length - len(part), <const char*>part, len(part)) == 0:
                return True
        return False

    def look_up(self, array):
        """Notes what each listed path says of the expected paths that equal it or hold it."""
        cdef Key keys[AHEAD]
        cdef uint32_t hashes[AHEAD]
        cdef uint8_t kinds[AHEAD]
        cdef int64_t count = len(array), row
        cdef int pending = 0, i
        cdef int32_t length
        cdef Key key
        cdef bint is_folder
        if not count:
            return
        _, offsets_buffer, text_buffer = array.buffers()
        cdef const int32_t* offsets = <int32_t*>address_of(offsets_buffer) + <int64_t>array.offset
        cdef const uint8_t* text = <uint8_t*>address_of(text_buffer)
        for row in range(count):
            key = key_of(text + offsets[row], text + offsets[row + 1])
            is_folder = key.text + key.length < text + offsets[row + 1]
            for length in range(self.shortest, key.length + 1):
                if (length < key.length and key.text[length] != b"/") or not self.has_length[length % LENGTHS]:
                    continue
                if is_folder or (length < key.length and self.is_unfinished(key.text + length, key.length - length)):
                    kinds[pending] = FOLDER
                else:
                    kinds[pending] = FILE if length == key.length else HOLDS_FILE
                keys[pending] = key
                keys[pending].length = length
                if not pending and self.note_in_order(&keys[0], kinds[0]):
                    continue
                hashes[pending] = hash_of(key.text, length)
                prefetch(&self.slots[hashes[pending] & self.mask])
                pending += 1
                if pending == AHEAD:
                    for i in range(pending):
                        self.note(&keys[i], hashes[i], kinds[i])
                    pending = 0
        for i in range(pending):
            self.note(&keys[i], hashes[i], kinds[i])

    def flags(self):
        """A buffer with a byte for each expected path."""
        cdef int64_t index
        for index in range(self.count):
            self.found[index] = self.found[self.firsts[index]]
        return self.held[0].slice(0, self.count)
