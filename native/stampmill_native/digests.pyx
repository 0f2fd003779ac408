# cython: boundscheck=False, wraparound=False
"""Hashes values for the digest of an append. Lakes store such digests, so the function must never change."""

from libc.stdint cimport int64_t, uint8_t, uint64_t


def hash_slices(const uint8_t[::1] data, const int64_t[::1] offsets, uint64_t seed, uint64_t[::1] hashes):
    """Hashes the bytes between each offset and the next: FNV-1a from `seed`, and then SplitMix64's finaliser."""
    cdef Py_ssize_t row, index
    cdef uint64_t value
    if offsets.shape[0] != hashes.shape[0] + 1:
        raise ValueError("there must be one more offset than hashes")
    for row in range(offsets.shape[0]):
        if not 0 <= offsets[row] <= data.shape[0]:
            raise ValueError("an offset lies outside the data")
    with nogil:
        for row in range(hashes.shape[0]):
            value = seed
            for index in range(offsets[row], offsets[row + 1]):
                value = (value ^ data[index]) * 0x100000001B3ULL
            value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL
            value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL
            hashes[row] = value ^ (value >> 31)
