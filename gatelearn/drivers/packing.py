"""Amaranth layouts as arrays of words, one row a value."""

from collections.abc import Mapping

import numpy as np
from amaranth import Shape
from amaranth.lib import data
from numpy.typing import ArrayLike

from gatelearn.golden.answers import Bytes, Integers
from gatelearn.hdl.protocol import WORD_BITS, WORD_BYTES, Words, words_for


def pack(layout: data.StructLayout, fields: Mapping[str, ArrayLike]) -> Words:
    """Layouts of up to 64 bits, low word first. Names that the layout lacks are ignored."""
    bits = np.zeros(1, np.uint64)
    for name, field in layout:
        if name in fields:
            value = np.asarray(fields[name]).astype(np.uint64) & ((1 << field.width) - 1)
            bits = bits | value << field.offset
    words = [bits >> WORD_BITS * index for index in range(words_for(layout.size))]
    return np.stack(words, axis=-1).astype(np.uint32)


def unpack(layout: data.StructLayout, words: Words) -> dict[str, Integers]:
    """The inverse of `pack`, along the last axis."""
    bits = sum(words[..., i].astype(np.uint64) << WORD_BITS * i for i in range(words.shape[-1]))
    fields = {}
    for name, field in layout:
        value = np.asarray(bits >> field.offset & (1 << field.width) - 1).astype(np.int64)
        if Shape.cast(field.shape).signed:
            value -= value >> field.width - 1 << field.width
        fields[str(name)] = value
    return fields


def pack_bytes(vectors: Bytes) -> Words:
    """Four bytes a word, the first in the low bits, and zeros after the last."""
    padded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % WORD_BYTES)))
    return np.ascontiguousarray(padded).view("<u4")


def unpack_bytes(words: Words, length: int) -> Bytes:
    return np.ascontiguousarray(words, "<u4").view(np.uint8)[:, :length]
