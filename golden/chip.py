"""The registers of a CM1K or NM500, and the NeuroShield's SPI frames around them.

docs/spi.md lists what the chips' manuals leave open, and what was chosen here.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

NCR, COMP, LCOMP, DIST, CAT, AIF, MINIF, MAXIF = range(8)
TESTCOMP, TESTCAT, NID, GCR, RESETCHAIN, NSR, POWERSAVE, NCOUNT = range(8, 16)
INDEXCOMP, FORGET = DIST, NCOUNT  # the same addresses, written

UNC, ID, SAVE_RESTORE, KNN = 4, 8, 16, 32  # bits of NSR
DEGENERATE, CATEGORY = 0x8000, 0x7FFF  # bits of CAT
LSUP, CONTEXT = 0x80, 0x7F  # bits of GCR and NCR
NOTHING = 0xFFFF

NEURONS, BOARD = 1, 2  # modules
VERSION, RESET = 1, 2  # the board's registers


class Response(NamedTuple):
    category: int
    identifier: int


class Chip:
    def __init__(self, neurons: int, length: int = 256) -> None:
        self.neurons, self.length = neurons, length
        self.prototypes = np.zeros((neurons, 256), int)
        self.reset()

    def reset(self) -> None:
        self._forget()
        self.mode = self.identifier = 0

    def _forget(self) -> None:
        starts = {NCR: 1, AIF: 0x4000, MINIF: 2, CAT: 0}
        self.own = {register: np.full(self.neurons, value) for register, value in starts.items()}
        self.shared = {GCR: 1, MINIF: 2, MAXIF: 0x4000}
        self.distances = np.zeros(self.neurons, int)
        self.count = self.index = self.pointer = self.status = 0
        self.identifier = NOTHING
        self._end_broadcast()

    def _end_broadcast(self) -> None:
        self.waiting = np.zeros(self.neurons, bool)  # the responses not yet read
        self.announced: Response | None = None  # its DIST was read, and its CAT was not
        self.teachable = False

    def write(self, register: int, value: int) -> None:
        saving = self.mode & SAVE_RESTORE
        if register == NSR:
            self._set_mode(value & (SAVE_RESTORE | KNN))
        elif register == FORGET:
            self._forget()
        elif register == INDEXCOMP:
            self.index = value & 0xFF
        elif register == TESTCOMP:
            self._store(slice(None), value)
        elif register in (GCR, MAXIF) or (register == MINIF and not saving):
            self.shared[register] = value & 0xFF if register == GCR else value
        elif saving:
            self._restore(register, value)
        elif register in (COMP, LCOMP):
            self._broadcast(value & 0xFF, last=register == LCOMP)
        elif register == CAT and self.teachable:
            self._learn(value & CATEGORY)

    def read(self, register: int) -> int:
        saving = self.mode & SAVE_RESTORE
        if register == NSR:
            return self.mode | self.status
        if register == POWERSAVE:
            return 3  # the BrainCard keeps its FPGA's revision here
        if register in (GCR, MAXIF) or (register == MINIF and not saving):
            return self.shared[register]
        if saving:
            return self._save(register)
        if register == NCOUNT:
            return NOTHING if self.count == self.neurons else self.count
        if register == DIST:
            distance = int(self.distances[self.waiting].min(initial=NOTHING))
            self.announced = self._respond(self.waiting & (self.distances == distance))
            return distance
        if register == CAT:
            response, self.announced = self.announced or self._respond(self.waiting), None
            return response.category
        return self.identifier if register == NID else NOTHING

    def _broadcast(self, component: int, last: bool) -> None:
        self._end_broadcast()
        context, categories = self.shared[GCR], self.own[CAT] & CATEGORY
        active = (categories != 0) & ((self.own[NCR] == context) | (context & CONTEXT == 0))
        before = self.distances if self.index else 0
        gaps = abs(self.prototypes[:, self.index] - component) * (self.index < self.length)
        after = np.maximum(before, gaps) if context & LSUP else np.minimum(before + gaps, NOTHING)
        self.distances = np.where(active, after, self.distances)
        self._store(slice(self.count, self.count + 1), component)
        if last:
            self.index, self.teachable, self.active = 0, True, active
            self.firing = active & ((self.distances < self.own[AIF]) | bool(self.mode & KNN))
            self.waiting = self.firing.copy()
            self.status = (0, ID, UNC)[min(len(set(categories[self.firing])), 2)]
            self.identifier = NOTHING

    def _respond(self, among: np.ndarray) -> Response:
        """Those of the lowest category answer together, on a wired-AND bus, and withdraw."""
        categories = self.own[CAT] & CATEGORY
        (winners,) = np.nonzero(among & (categories == categories[among].min(initial=CATEGORY)))
        self.waiting[winners] = False
        self.identifier = int(np.bitwise_and.reduce(winners + 1, initial=NOTHING))
        category = int(np.bitwise_and.reduce(self.own[CAT][winners], initial=NOTHING))
        return Response(category, self.identifier)

    def _learn(self, category: int) -> None:
        self._end_broadcast()
        if self.count == self.neurons:
            return
        own, distances = self.own, self.distances
        agreeing = own[CAT] & CATEGORY == category
        for i in np.flatnonzero(self.firing & ~agreeing):
            own[AIF][i] = min(own[AIF][i], max(distances[i], own[MINIF][i]))
            own[CAT][i] |= DEGENERATE * (distances[i] <= own[MINIF][i])
        if category and not (self.firing & agreeing).any():
            field = max(distances[self.active].min(initial=self.shared[MAXIF]), self.shared[MINIF])
            new = {NCR: self.shared[GCR], AIF: field, MINIF: self.shared[MINIF], CAT: category}
            for register, value in new.items():
                own[register][self.count] = value
            distances[self.count] = 0
            self.count += 1

    def _set_mode(self, mode: int) -> None:
        if mode & ~self.mode & SAVE_RESTORE:
            self.pointer = self.count
        if self.mode & ~mode & SAVE_RESTORE:
            self.count = [*(self.own[CAT] & CATEGORY), 0].index(0)
            self.own[CAT][self.count :] = 0
        self.mode, self.index = mode, 0

    def _restore(self, register: int, value: int) -> None:
        pointed = slice(self.pointer, self.pointer + 1)
        if register == COMP:
            self._store(pointed, value)
        elif register == RESETCHAIN:
            self.pointer = self.index = 0
        elif register == TESTCAT:
            self.own[CAT][:] = value
        elif register in self.own:
            self.own[register][pointed] = value & 0xFF if register == NCR else value
        if register in (CAT, TESTCAT):
            self._end_broadcast()
        if register == CAT:
            self._next_neuron()

    def _save(self, register: int) -> int:
        value = NOTHING
        if self.pointer < self.neurons:
            values = {name: int(values[self.pointer]) for name, values in self.own.items()}
            values |= {COMP: int(self.prototypes[self.pointer, self.index])}
            values |= {NID: self.pointer + 1, NCOUNT: self.pointer + 1}
            value = values.get(register, NOTHING)
        if register == COMP:
            self.index = (self.index + 1) % 256
        if register == CAT:
            self._next_neuron()
        return 0 if register == NCOUNT and not self.own[CAT][0] & CATEGORY else value

    def _store(self, neurons: slice, component: int) -> None:
        if self.index < self.length:
            self.prototypes[neurons, self.index] = component & 0xFF
        self.index = (self.index + 1) % 256

    def _next_neuron(self) -> None:
        self.pointer, self.index = min(self.pointer + 1, self.neurons), 0

    def transfer(self, frame: bytes) -> bytes:
        """What MISO carries while `frame` goes out on MOSI, in one select."""
        return bytes(self._transfer(frame))[: len(frame)].ljust(len(frame), b"\0")

    def _transfer(self, frame: bytes) -> Iterator[int]:
        yield from bytes(8)
        address, length = int.from_bytes(frame[2:5]), int.from_bytes(frame[5:8])
        for start in range(8, len(frame), 2)[: length or None]:
            writing, module = divmod(frame[1], 128)
            word, value = frame[start : start + 2], 0
            if not writing and module == NEURONS and address < 16:
                value = self.read(address)
            elif not writing:
                value = 0x0013 if (module, address) == (BOARD, VERSION) else NOTHING
            elif len(word) == 2 and module == NEURONS and address < 16:
                self.write(address, int.from_bytes(word))
            elif len(word) == 2 and (module, address) == (BOARD, RESET):
                self.reset()
            yield from value.to_bytes(2)
