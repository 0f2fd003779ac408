"""Blind, seeded changes to the seeds: the fuzzing that `make test` does without atheris."""

import random

from fuzz.seeds import SEEDS, WORDS


def mutants(name, count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        data = bytearray(chance.choice(SEEDS[name]))
        data[0] ^= chance.choice([0, chance.randrange(32) << 3])
        for _ in range(chance.choice([1, 1, 2, 4])):
            start = chance.randint(1, len(data))
            other = chance.choice(SEEDS[name])
            offset = chance.randrange(len(other))
            pieces = [
                b"",
                chance.randbytes(1),
                other[offset : offset + chance.randrange(20)],
                chance.choice(WORDS[name]),
            ]
            data[start : start + chance.choice([0, 0, 1, 4])] = chance.choice(pieces)
        yield bytes(data)
