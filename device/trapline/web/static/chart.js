// Draws each trend of chart.html with uPlot.
"use strict";
{
  const DAY_S = 86400;
  const FONT = "600 14px system-ui, sans-serif";
  // Dark enough for sunlight; the dashes tell them apart without colour.
  const COLOURS = ["#b3001b", "#0033a0", "#00622f", "#6a1b9a", "#8a4b00", "#00606b"];
  const DASHES = [[], [9, 5], [3, 4]];
  const seconds = (date) => Date.parse(`${date}T00:00:00Z`) / 1000;
  const format = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
  const dayName = (time) => format.format(time * 1000);

  function shadeGaps(plot, trend) {
    const { ctx, bbox } = plot;
    const edge = (time) => Math.round(plot.valToPos(time, "x", true));
    ctx.fillStyle = "#cfcfcf";
    plot.data[0].forEach((time, day) => {
      const [left, right] = [edge(time - DAY_S / 2), edge(time + DAY_S / 2)];
      if (trend.blind[day]) ctx.fillRect(left, bbox.top, right - left, bbox.height);
    });
  }

  function markEvents(plot, trend) {
    const { ctx, bbox } = plot;
    const px = uPlot.pxRatio;
    // Where lines would hide the data, they shrink to ticks: notes above, cards below.
    const length = trend.events.length * 25 * px > bbox.width ? 12 * px : bbox.height;
    const flags = [];
    let notes = 0;
    ctx.save();
    [ctx.strokeStyle, ctx.lineWidth] = ["#000", 1.5 * px];
    for (const { date, is_card } of trend.events) {
      // Apart, since a card is often changed on the day of a note.
      const x = plot.valToPos(seconds(date), "x", true) - (is_card ? 3 * px : 0);
      const top = is_card ? bbox.top + bbox.height - length : bbox.top;
      ctx.setLineDash(is_card ? [2 * px, 3 * px] : []);
      ctx.beginPath();
      ctx.moveTo(x, top);
      ctx.lineTo(x, top + length);
      ctx.stroke();
      if (is_card) continue;
      notes += 1;
      if (flags.length && x - flags.at(-1).x < 50 * px) flags.at(-1).last = notes;
      else flags.push({ x, first: notes, last: notes });
    }
    ctx.font = `700 ${13 * px}px system-ui, sans-serif`;
    ctx.textBaseline = "middle";
    for (const { x, first, last } of flags) {
      const text = first === last ? `${first}` : `${first}-${last}`;
      const width = ctx.measureText(text).width + 8 * px;
      const left = Math.min(x - 8 * px, ctx.canvas.width - width);
      ctx.fillStyle = "#000";
      ctx.fillRect(left, bbox.top - 20 * px, width, 20 * px);
      [ctx.fillStyle, ctx.textAlign] = ["#fff", "left"];
      ctx.fillText(text, left + 4 * px, bbox.top - 9 * px);
    }
    ctx.restore();
  }

  function draw(element, trend, series, firstColour) {
    const times = trend.dates.map(seconds);
    const size = () => ({ width: element.clientWidth, height: 210 });
    const axis = { font: FONT, stroke: "#000", grid: { stroke: "#0002", width: 1 } };
    // With no day chosen, the legend shows the last one.
    const shown = (plot, line, day) => plot.data[line][day ?? times.length - 1];
    const lines = series.map(([label, values], index) => {
      const colour = COLOURS[(firstColour + index) % COLOURS.length];
      const isAlone = (day) => values[day] != null && values[day - 1] == null && values[day + 1] == null;
      const days = [...values.keys()];
      return {
        label,
        stroke: colour,
        width: times.length > 100 ? 1.5 : 3,
        dash: DASHES[index % DASHES.length].map((length) => length * uPlot.pxRatio),
        spanGaps: false,
        // A day between two gaps has no line, so it needs its point.
        points: { show: true, size: 7, fill: colour, filter: () => (times.length > 45 ? days.filter(isAlone) : days) },
        value: (plot, _value, line, day) => shown(plot, line, day) ?? "no data",
      };
    });
    const plot = new uPlot(
      {
        ...size(),
        padding: [24, 30, 0, 0],
        cursor: { y: false, drag: { x: false }, sync: { key: "trend" } },
        legend: { markers: { fill: (_plot, line) => lines[line - 1]?.stroke } },
        scales: {
          x: { time: false, range: [times[0] - DAY_S / 2, times.at(-1) + DAY_S / 2] },
          y: { range: (_plot, _low, high) => [0, Math.max(4, (high ?? 0) * 1.1)] },
        },
        axes: [
          {
            ...axis,
            size: 34,
            grid: { show: false },
            // Back from the last day, in steps that leave room for the dates.
            splits: () => {
              const step = Math.ceil((times.length * 72) / Math.max(element.clientWidth - 80, 72));
              return times.filter((_time, day) => (times.length - 1 - day) % step === 0);
            },
            values: (_plot, ticks) => ticks.map(dayName),
          },
          { ...axis, size: 46, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5] },
        ],
        series: [{ label: "Day", value: (plot, _value, line, day) => dayName(shown(plot, line, day)) }, ...lines],
        hooks: { drawClear: [(plot) => shadeGaps(plot, trend)], draw: [(plot) => markEvents(plot, trend)] },
      },
      [times, ...series.map(([, values]) => values)],
      element,
    );
    new ResizeObserver(() => plot.setSize(size())).observe(element);
  }

  for (const holder of document.querySelectorAll(".trend")) {
    const trend = JSON.parse(holder.querySelector("script").textContent);
    let colour = 0;
    holder.querySelectorAll(".plot").forEach((element, panel) => {
      if (trend.dates.length) draw(element, trend, trend.panels[panel], colour);
      colour += trend.panels[panel].length;
    });
  }
}
