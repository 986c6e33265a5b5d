"""Sets of faces, held as bits.

A face is what two unlike neighbouring pixels share. Face number `axis * pixels + pixel` lies
between `pixel` and the next pixel along `axis`. Both count the block with one empty pixel added
all round, and `pixels` is rounded up to whole words.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags
from cheeger._core.jit import compiled

Indices: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]

_ONE = np.uint64(1)


class Faces(NamedTuple):
    """The faces of a block, and those `chosen` to be counted.

    `before` counts the chosen faces ahead of each word, which gives each of them a row.
    """

    words: Words
    chosen: Words
    before: NDArray[np.uint32]
    words_per_axis: int


def find_faces(block: NDArray[Any], core: tuple[slice, ...]) -> Faces:
    """Return the faces between unlike pixels, and choose those that follow a pixel of the core."""
    labels = padded(block, block.shape)
    words = np.zeros((block.ndim, -(-len(labels) // 64)), np.uint64)
    unlike = np.zeros(len(labels), bool)
    for axis, stride in enumerate(strides_of(block.shape)):
        np.not_equal(labels[:-stride], labels[stride:], out=unlike[:-stride])
        layers = unlike.reshape(-1, block.shape[axis] + 2, stride)
        layers[:, 0] = layers[:, -2] = False  # the faces of the frame; the rest of the rim has none
        _pack(unlike[:-stride], words[axis])
    in_core = np.zeros_like(words[0])
    _pack(padded(True, block.shape, core), in_core)
    chosen = (words & in_core).ravel()
    before = np.zeros(words.size + 1, np.uint32)
    np.cumsum(np.bitwise_count(chosen), out=before[1:], dtype=np.uint32)
    return Faces(words.ravel(), chosen, before, words.shape[1])


def strides_of(shape: tuple[int, ...]) -> list[int]:
    """Return what a step along each axis adds to a pixel's number, in a block of this shape."""
    return [math.prod(length + 2 for length in shape[axis + 1 :]) for axis in range(len(shape))]


def padded(
    values: NDArray[Any] | bool, shape: tuple[int, ...], part: tuple[slice, ...] = ()
) -> NDArray[Any]:
    """Return a flat block with its empty rim, holding `values` in one part or all over."""
    padded = np.zeros([length + 2 for length in shape], np.asarray(values).dtype)
    padded[(slice(1, -1),) * len(shape)][part] = values
    return padded.ravel()


def _pack(flags: Flags, words: Words) -> None:
    octets = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(octets)] = octets


@compiled(inline=True)
def has(words: Words, face: int) -> int:
    """Return 1 if the face is in the set, else 0."""
    return int(np.int64((words[np.uint64(face >> 6)] >> np.uint64(face & 63)) & _ONE))


@compiled(inline=True)
def discard(words: Words, face: int) -> None:
    """Take a face out of the set."""
    words[np.uint64(face >> 6)] &= ~(_ONE << np.uint64(face & 63))


@compiled(inline=True)
def row_of(words: Words, before: NDArray[np.uint32], face: int) -> int:
    """Return the row of a chosen face, counting from 1. Row 0 is a bin for all other faces."""
    word = np.uint64(face >> 6)
    up_to = words[word] << np.uint64(63 - (face & 63))
    return int((before[word] + _count_bits(up_to)) * np.int64(up_to >> np.uint64(63)))


@compiled
def lowest_face(bits: np.uint64, word: int) -> int:
    """Return the first face among the bits of word number `word`."""
    return 64 * word + _count_bits(~bits & (bits - _ONE))


@compiled
def _count_bits(bits: np.uint64) -> int:
    """Count in the way that the compiler knows, and replaces by one instruction."""
    pairs = np.uint64(0x3333333333333333)
    bits -= (bits >> _ONE) & np.uint64(0x5555555555555555)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56)))
