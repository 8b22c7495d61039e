"""A core as an Amaranth component: two cameras that cannot stall, joined into the stereo core.

The cameras share a clock and a trigger, and one may run up to `skew` pixels ahead. Each gets a FIFO, and a
pair leaves when both have a pixel. The blanking is what the core's datasheet asks for.
"""

import numpy as np
from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

import amacrine
from amacrine.hdl.framer import video_beat


class StereoCamera(wiring.Component):
    """left, right: the cameras. o: the core's results. overrun: high once a pixel has been lost."""

    def __init__(self, core, skew):
        self.core, self.skew = core, skew
        camera = In(stream.Signature(video_beat(8), always_ready=True))
        super().__init__(
            {"left": camera, "right": camera, "o": core.signature.members["o"], "overrun": Out(1)}
        )

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = self.core
        heads = []
        for camera in (self.left, self.right):
            fifo = SyncFIFOBuffered(width=camera.payload.shape().size, depth=self.skew + 4)
            m.submodules += fifo
            head = Signal.like(camera.payload)
            m.d.comb += [fifo.w_en.eq(camera.valid), fifo.w_data.eq(camera.payload), head.eq(fifo.r_data)]
            with m.If(camera.valid & ~fifo.w_rdy):
                m.d.sync += self.overrun.eq(1)
            heads.append((fifo, head))

        (left_fifo, left), (right_fifo, right) = heads
        both, in_step = left_fifo.r_rdy & right_fifo.r_rdy, left.user == right.user
        m.d.comb += [core.i.valid.eq(both & in_step), core.i.p.data.eq(Cat(left.data, right.data))]
        m.d.comb += [core.i.p.user.eq(left.user), core.i.p.last.eq(left.last)]
        # If only one is at a frame's start, the other drops pixels until it is too.
        for fifo, head in heads:
            m.d.comb += fifo.r_en.eq(both & ((in_step & core.i.ready) | (~in_step & ~head.user)))
        wiring.connect(m, core.o, wiring.flipped(self.o))
        return m


WIDTH, HEIGHT, FRAMES, SKEW = 24, 6, 2, 5
stereo = amacrine.Stereo(disparities=4)
scene = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH + 2), np.uint8)
views = scene[:, :-2], scene[:, 2:]
core = stereo.component(WIDTH, HEIGHT)
design = StereoCamera(core, SKEW)
line = max(WIDTH, core.engine.line_period)
blanking = core.engine.latency_lines * line + core.latency_cycles


def camera(port, view, start):
    async def send(context):
        await context.tick().repeat(start)
        for _ in range(FRAMES):
            for y, x in np.ndindex(HEIGHT, line):
                context.set(port.valid, x < WIDTH)
                context.set(
                    port.payload,
                    {"data": int(view[y, x % WIDTH]), "last": x == WIDTH - 1, "user": x == y == 0},
                )
                await context.tick()
            context.set(port.valid, 0)
            await context.tick().repeat(blanking)

    return send


async def receive(context):
    context.set(design.o.ready, 1)
    words = []
    for _ in range(FRAMES * (HEIGHT * line + blanking) + 50):
        _, _, valid, word = await context.tick().sample(design.o.valid, design.o.p.data)
        words += [word] * valid
    assert not context.get(design.overrun)
    assert np.array_equal(
        np.reshape(words, (FRAMES, HEIGHT, WIDTH)) % 256 / 16, [stereo.run(*views)] * FRAMES
    )
    print(f"{FRAMES} frames came through with no pixel lost, and equal the model")


simulator = Simulator(design)
simulator.add_clock(1e-8)
for bench in (camera(design.left, views[0], 16), camera(design.right, views[1], 16 + SKEW), receive):
    simulator.add_testbench(bench)
simulator.run()
