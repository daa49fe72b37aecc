
// A curve is broken where nobody asked for longer than this.
const longestGap = 70e3;

// drawChart draws points of [time, value] between two times.
function drawChart(id, points, from, to, ifEmpty) {
  const chart = byId(id), { width, height } = chart.getBoundingClientRect();
  const left = 46, right = width - 6, top = 8, bottom = height - 20;
  if (points.length === 0) {
    chart.replaceChildren(svg("text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, ifEmpty));
    return;
  }
  const most = roundUp(Math.max(2, ...points.map(p => p[1])));
  const x = time => left + (right - left) * (time - from) / (to - from);
  const y = value => bottom - (bottom - top) * value / most;
  const parts = [];
  for (const value of [0, most / 2, most]) {
    parts.push(svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, short(value)));
  }
  for (const [time, anchor] of [[from, "start"], [(from + to) / 2, "middle"], [to, "end"]]) {
    parts.push(svg("text", { x: x(time), y: height - 3, "text-anchor": anchor }, clock(time)));
  }
  for (const run of runsOf(points)) {
    const line = run.map(([time, value]) => `${x(time)},${y(value)}`).join(" ");
    parts.push(svg("polygon", { class: "area", points: `${x(run[0][0])},${bottom} ${line} ${x(run.at(-1)[0])},${bottom}` }),
      svg("polyline", { class: "curve", points: line }),
      svg("circle", { cx: x(run.at(-1)[0]), cy: y(run.at(-1)[1]), r: 3 }));
  }
  chart.replaceChildren(...parts);
}

function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 3, 4, 6, 8, 10].find(step => step * power >= n) * power;
}

function runsOf(points) {
  const runs = [];
  points.forEach((point, i) => {
    if (i === 0 || point[0] - points[i - 1][0] > longestGap) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs;
}
