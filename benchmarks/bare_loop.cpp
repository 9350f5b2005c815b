// The least that can clock a core: no stalls, no watchdog, and replies are thrown away.
#include <cstdint>

#include "Vtop.h"

// Returns the cycles that it took to send the words. The core lives on between calls.
extern "C" uint64_t feed(const uint32_t* words, uint64_t count) {
    static Vtop& core = *new Vtop;
    uint64_t cycles = 0;
    bool taken = true;
    core.commands___05Fvalid = core.replies___05Fready = 1;
    for (uint64_t sent = 0; sent < count; cycles++) {
        core.commands___05Fpayload = words[sent];
        if (taken) core.eval();
        sent += taken = core.commands___05Fready;
        core.clk ^= 1;
        core.eval();
    }
    return cycles;
}
