// Clocks a Verilated core while words move, so that Python runs once a batch.
#include <cstdint>
#include <memory>
#include <random>

#include "Vtop.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

struct Simulation {
    VerilatedContext context;
    std::unique_ptr<Vtop> core;
    std::minstd_rand random;
    uint32_t command_stalls, reply_stalls;
    bool every_edge;  // of the clock is a cycle
#if VM_TRACE
    VerilatedVcdC waveform;
#endif

    bool willing(uint32_t stalls) { return !stalls || random() >= stalls; }

    void settle(bool clock) {
        core->clk = clock;
        core->eval();
#if VM_TRACE
        waveform.dump(context.time());
        context.timeInc(5);
#endif
    }
};

extern "C" Simulation* open_core(double command_stalls, double reply_stalls, uint64_t seed,
                                 const char* waveform, bool every_edge) {
    auto* s = new Simulation;
    s->context.threads(1);
    s->context.traceEverOn(VM_TRACE);
    s->core = std::make_unique<Vtop>(&s->context);
    s->every_edge = every_edge;
    s->random.seed(seed + 1);
    s->command_stalls = command_stalls * s->random.max();
    s->reply_stalls = reply_stalls * s->random.max();
#if VM_TRACE
    s->core->trace(&s->waveform, 99);
    s->waveform.open(waveform);
#endif
    return s;
}

// `moved` counts the words sent and received. It falls short if the core hangs.
extern "C" void exchange(Simulation* s, const uint32_t* commands, uint64_t to_send, uint32_t* replies,
                         uint64_t to_receive, uint64_t patience, uint64_t moved[2]) {
    Vtop& core = *s->core;
    uint64_t sent = 0, received = 0, quiet = 0;
    bool changed = true;  // an input, since the logic last settled
    while ((sent < to_send || received < to_receive) && quiet++ <= patience) {
        if (!core.commands___05Fvalid && sent < to_send && s->willing(s->command_stalls)) {
            changed = core.commands___05Fvalid = 1;
            core.commands___05Fpayload = commands[sent];
        }
        const bool ready = received < to_receive && s->willing(s->reply_stalls);
        changed |= ready != core.replies___05Fready;
        core.replies___05Fready = ready;
        // The host's own dawdling is no sign of a hang.
        quiet -= core.replies___05Fvalid && !core.replies___05Fready && received < to_receive;
        if (changed || !s->every_edge) s->settle(s->every_edge && core.clk);
        const bool taken = core.commands___05Fvalid && core.commands___05Fready;
        if (core.replies___05Fvalid && core.replies___05Fready) {
            replies[received++] = core.replies___05Fpayload;
            quiet = 0;
        }
        s->settle(!core.clk);
        changed = taken;
        if (taken) {
            core.commands___05Fvalid = 0;
            sent++;
            quiet = 0;
        }
    }
    moved[0] = sent;
    moved[1] = received;
}

extern "C" void close_core(Simulation* s) {
    Verilated::threadContextp(&s->context);
    s->core->final();
#if VM_TRACE
    s->waveform.close();
#endif
    delete s;
}
