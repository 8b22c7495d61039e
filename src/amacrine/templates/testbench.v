{% set s, m = core.ports.s_axis_tdata.bits, core.ports.m_axis_tdata.bits %}
// Sends two frames of {{ burst.width }} x {{ burst.height }} through {{ core.top }} under stalls, and prints PASS or FAIL.
// Run it where the two .hex files are. Each of their lines is a beat: {tuser, tlast, tdata}.
module {{ core.top }}_tb;
  localparam INPUTS = {{ vectors.s | length }}, OUTPUTS = {{ vectors.m | length }};
  localparam PATIENCE = {{ 8 * design.cycles(burst.width, burst.height) + design.start_cycles + 200 }};
  reg [{{ s + 3 }}:0] inputs[0:INPUTS-1];
  reg [{{ m + 3 }}:0] expected[0:OUTPUTS-1];

{% for name, port in core.ports.items() %}
  {{ "reg" if port.direction == "in" else "wire" }} {{ "[%d:0] " | format(port.bits - 1) if port.bits > 1 else "" }}{{ name }}{{ " = 0" if port.direction == "in" else "" }};
{% endfor %}
  {{ core.top }} core (
{% for name in core.ports %}
    .{{ name }}({{ name }}){{ "" if loop.last else "," }}
{% endfor %}
  );

  integer cycle = 0, written = 0, sent = 0, received = 0, seed = 1;
  // Lets a larger design hold several of these, and end the simulation itself.
  parameter FINISH = 1;
  reg passed = 0;
  wire [{{ m + 3 }}:0] beat = {2'b0, m_axis_tuser, m_axis_tlast, m_axis_tdata};

  initial begin
    $readmemh("{{ core.top }}_input.hex", inputs);
    $readmemh("{{ core.top }}_expected.hex", expected);
  end
  always #5 aclk = !aclk;

  task fail;
    begin
`ifdef __ICARUS__
      $finish_and_return(1);
`else
      $stop;
`endif
    end
  endtask

  always @(posedge aclk) begin
    cycle <= cycle + 1;
    aresetn <= cycle > 1;

    // First the frame's size goes into the registers.
    s_axil_bready <= 1;
    s_axil_wstrb <= 4'hf;
    if (s_axil_awready) s_axil_awvalid <= 0;
    if (s_axil_wready) s_axil_wvalid <= 0;
    if (aresetn && s_axil_bvalid) written <= written + 1;
    if (cycle == 4 || (aresetn && s_axil_bvalid && written == 0)) begin
      s_axil_awaddr <= cycle == 4 ? {{ design.registers.frame_width.offset }} : {{ design.registers.frame_height.offset }};
      s_axil_wdata <= cycle == 4 ? {{ burst.width }} : {{ burst.height }};
      {s_axil_awvalid, s_axil_wvalid} <= 2'b11;
    end

    if (written == 2 && (!s_axis_tvalid || s_axis_tready)) begin
      s_axis_tvalid <= 0;
      if (sent < INPUTS && $random(seed) % 4 != 0) begin
        {s_axis_tuser, s_axis_tlast, s_axis_tdata} <= inputs[sent][{{ s + 1 }}:0];
        s_axis_tvalid <= 1;
        sent <= sent + 1;
      end
    end

    m_axis_tready <= $random(seed) % 4 != 0;
    if (aresetn && m_axis_tvalid && m_axis_tready) begin
      received <= received + 1;
      if (beat !== expected[received] || ^beat === 1'bx) begin
        $display("FAIL: {{ core.top }} gave %h for beat %0d, not %h", beat, received, expected[received]);
        fail;
      end else if (received == OUTPUTS - 1) begin
        $display("PASS: {{ core.top }} gave all %0d beats", OUTPUTS);
        passed <= 1;
        if (FINISH) $finish;
      end
    end
    if (cycle == PATIENCE && !passed) begin
      $display("FAIL: {{ core.top }} stopped after %0d of %0d beats", received, OUTPUTS);
      fail;
    end
  end
endmodule
