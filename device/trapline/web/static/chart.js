// Draws each trend of chart.html with uPlot.
"use strict";
{
  const DAY_S = 86400;
  const FONT = "600 14px system-ui, sans-serif";
  // The dashes tell the species apart without colour.
  const DASHES = [[], [9, 5], [3, 4]];
  const seconds = (date) => Date.parse(`${date}T00:00:00Z`) / 1000;
  const format = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
  const dayName = (time) => format.format(time * 1000);

  function hatching(ctx) {
    const side = Math.round(7 * uPlot.pxRatio);
    const tile = Object.assign(document.createElement("canvas"), { width: side, height: side });
    const pen = Object.assign(tile.getContext("2d"), { strokeStyle: "#9a9a9a", lineWidth: uPlot.pxRatio });
    pen.moveTo(0, side);
    pen.lineTo(side, 0);
    pen.stroke();
    return ctx.createPattern(tile, "repeat");
  }

  // A day with no data is grey, and any other that is not whole is hatched.
  function shadeDays(plot, trend) {
    const { ctx, bbox } = plot;
    const edge = (time) => Math.round(plot.valToPos(time, "x", true));
    const hatched = hatching(ctx);
    ctx.save();
    plot.data[0].forEach((time, day) => {
      const [left, right] = [edge(time - DAY_S / 2), edge(time + DAY_S / 2)];
      ctx.fillStyle = trend.blind[day] ? "#cfcfcf" : hatched;
      if (trend.remarks[day]) ctx.fillRect(left, bbox.top, right - left, bbox.height);
    });
    ctx.restore();
  }

  // The number of a day that is not whole is a ring, off the line, so that it shows no fall or rise.
  function drawRings(plot, trend, series, colours) {
    const { ctx } = plot;
    const radius = (trend.dates.length > 100 ? 2.5 : 4.5) * uPlot.pxRatio;
    ctx.save();
    ctx.setLineDash([]);
    series.forEach(([, values], index) => {
      [ctx.strokeStyle, ctx.fillStyle, ctx.lineWidth] = [colours[index], "#fff", 2 * uPlot.pxRatio];
      values.forEach((value, day) => {
        if (value === null || !trend.remarks[day] || !plot.series[index + 1].show) return;
        ctx.beginPath();
        ctx.arc(plot.valToPos(plot.data[0][day], "x", true), plot.valToPos(value, "y", true), radius, 0, 2 * Math.PI);
        ctx.fill();
        ctx.stroke();
      });
    });
    ctx.restore();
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
      const isLater = date > trend.dates.at(-1);
      const x = isLater ? bbox.left + bbox.width : plot.valToPos(seconds(date), "x", true) - (is_card ? 3 * px : 0);
      const top = is_card ? bbox.top + bbox.height - length : bbox.top;
      ctx.setLineDash(is_card ? [2 * px, 3 * px] : []);
      ctx.beginPath();
      ctx.moveTo(x, top);
      ctx.lineTo(x, top + length);
      ctx.stroke();
      if (is_card) continue;
      notes += 1;
      if (flags.length && x - flags.at(-1).x < 50 * px) Object.assign(flags.at(-1), { last: notes, isLater });
      else flags.push({ x, first: notes, last: notes, isLater });
    }
    ctx.font = `700 ${13 * px}px system-ui, sans-serif`;
    ctx.textBaseline = "middle";
    for (const { x, first, last, isLater } of flags) {
      const text = (first === last ? `${first}` : `${first}-${last}`) + (isLater ? " →" : "");
      const width = ctx.measureText(text).width + 8 * px;
      const left = Math.min(x - 8 * px, ctx.canvas.width - width);
      ctx.fillStyle = "#000";
      ctx.fillRect(left, bbox.top - 20 * px, width, 20 * px);
      [ctx.fillStyle, ctx.textAlign] = ["#fff", "left"];
      ctx.fillText(text, left + 4 * px, bbox.top - 9 * px);
    }
    ctx.restore();
  }

  function draw(element, trend, series, colours) {
    const times = trend.dates.map(seconds);
    const size = () => ({ width: element.clientWidth, height: 210 });
    const axis = { font: FONT, stroke: "#000", grid: { stroke: "#0002", width: 1 } };
    // With no day chosen, the legend shows the last one.
    const chosen = (day) => day ?? times.length - 1;
    const heading = (day) => [dayName(times[day]), trend.remarks[day]].filter(Boolean).join(", ");
    const whole = series.map(([, values]) => values.map((value, day) => (trend.remarks[day] ? null : value)));
    const highest = (plot) => Math.max(0, ...series.flatMap(([, values], index) => (plot.series[index + 1].show ? values : [])));
    const lines = series.map(([label, numbers], index) => {
      const [colour, values] = [colours[index], whole[index]];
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
        value: (_plot, _value, _line, day) => numbers[chosen(day)] ?? (trend.remarks[chosen(day)] ? "–" : "no data"),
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
          y: { range: (plot) => [0, Math.max(4, highest(plot) * 1.1)] },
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
        series: [{ label: "Day", value: (_plot, _value, _line, day) => heading(chosen(day)) }, ...lines],
        hooks: {
          drawClear: [(plot) => shadeDays(plot, trend)],
          draw: [(plot) => markEvents(plot, trend), (plot) => drawRings(plot, trend, series, colours)],
        },
      },
      [times, ...whole],
      element,
    );
    new ResizeObserver(() => plot.setSize(size())).observe(element);
  }

  for (const holder of document.querySelectorAll(".trend")) {
    const trend = JSON.parse(holder.querySelector("script").textContent);
    const style = getComputedStyle(holder);
    holder.querySelectorAll(".plot").forEach((element, panel) => {
      const colours = trend.colours[panel].map((name) => style.getPropertyValue(`--${name}`));
      if (trend.dates.length) draw(element, trend, trend.panels[panel], colours);
    });
  }
}
