// Clocks a Verilated core between two arrays of beats. amacrine.sim.native calls it through ctypes.
#include <cstdint>

#include "Vtop.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

// As in amacrine.sim.beats.
constexpr int LAST = 62, USER = 63;
constexpr uint64_t DATA = (uint64_t{1} << LAST) - 1;

struct Context : VerilatedContext {
    Context() { threads(1); }
};

struct Harness {
    Context context;
    Vtop core{&context};

    void tick() {
        core.aclk = 0;
        core.eval();
        core.aclk = 1;
        core.eval();
    }
};

}  // namespace

// Mirrors _Transfer in amacrine.sim.native.
struct Transfer {
    const uint64_t* input;
    uint64_t* output;
    uint64_t inputs, outputs, sent, received, cycles;
    uint64_t random, idle, back_pressure;  // The generator's state, and two chances in 256.
};

EXPORT Harness* harness_open() {
    auto* harness = new Harness;
    Vtop& core = harness->core;
    core.aresetn = core.s_axis_tvalid = core.m_axis_tready = 0;
    core.s_axil_awvalid = core.s_axil_wvalid = core.s_axil_arvalid = 0;
    core.s_axil_bready = core.s_axil_rready = 1;
    core.s_axil_wstrb = 15;
    harness->tick();
    core.aresetn = 1;
    return harness;
}

// One AXI4-Lite write or read. Returns the word that was read, or -1 for an error or no answer in `cycles`.
EXPORT int64_t harness_access(Harness* harness, uint32_t address, int write, uint32_t word, int cycles) {
    Vtop& core = harness->core;
    Verilated::threadContextp(&harness->context);
    core.m_axis_tready = 0;
    core.s_axil_awaddr = core.s_axil_araddr = address;
    core.s_axil_wdata = word;
    core.s_axil_awvalid = core.s_axil_wvalid = write;
    core.s_axil_arvalid = !write;
    while (cycles--) {
        const bool taken = core.s_axil_awready || core.s_axil_arready;
        const bool done = write ? core.s_axil_bvalid : core.s_axil_rvalid;
        const int64_t answer = (write ? core.s_axil_bresp : core.s_axil_rresp) ? -1 : int64_t{core.s_axil_rdata};
        harness->tick();
        if (taken) core.s_axil_awvalid = core.s_axil_wvalid = core.s_axil_arvalid = 0;
        if (done) return answer;
    }
    return -1;
}

// Runs until the output is full, or for at most `cycles`.
EXPORT void harness_run(Harness* harness, Transfer* t, uint64_t cycles) {
    Vtop& core = harness->core;
    Verilated::threadContextp(&harness->context);
    for (; cycles && t->received < t->outputs; --cycles, ++t->cycles) {
        t->random = t->random * 6364136223846793005u + 1442695040888963407u;
        if (!core.s_axis_tvalid && t->sent < t->inputs && t->random >> 56 >= t->idle) {
            const uint64_t beat = t->input[t->sent++];
            core.s_axis_tvalid = 1;
            core.s_axis_tdata = beat & DATA;
            core.s_axis_tlast = beat >> LAST & 1;
            core.s_axis_tuser = beat >> USER;
        }
        core.m_axis_tready = (t->random >> 48 & 255) >= t->back_pressure;
        // A core's outputs are registers, so they need no evaluation after its inputs change.
        const bool taken = core.s_axis_tready;
        if (core.m_axis_tvalid && core.m_axis_tready) {
            t->output[t->received++] =
                core.m_axis_tdata | uint64_t{core.m_axis_tlast} << LAST | uint64_t{core.m_axis_tuser} << USER;
        }
        harness->tick();
        if (taken) core.s_axis_tvalid = 0;
    }
}

EXPORT void harness_close(Harness* harness) {
    harness->core.final();
    delete harness;
}
