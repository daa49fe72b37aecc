
// The graph is boxes that the browser lays out, and arrows that are drawn where the boxes came to lie.

// A flow runs across the page if each of its layers gets this width, and else down.
const layerWidth = 230;

const toneOf = guarantee => guarantee === "exactly once" ? "ok" : "warn";
const stepsOf = plan => plan.Stages.flatMap(stage => stage.Steps);

// flowsOf groups the stages that are connected, and puts each a layer after the last of its inputs.
function flowsOf(plan) {
  const places = new Map(); // by step
  const all = [];
  for (const stage of plan.Stages) {
    const inputs = stage.Steps.flatMap(step => [...step.Inputs ?? [], step.Reads]).map(n => places.get(n)).filter(Boolean);
    const joined = new Set(inputs.map(input => input.flow));
    const place = { stage, flow: Math.min(stage.Number, ...joined), depth: Math.max(-1, ...inputs.map(input => input.depth)) + 1 };
    for (const other of all) if (joined.has(other.flow)) other.flow = place.flow;
    for (const step of stage.Steps) places.set(step.Number, place);
    all.push(place);
  }
  const flows = [];
  for (const { stage, flow, depth } of all) ((flows[flow] ??= [])[depth] ??= []).push(stage);
  return flows.filter(Boolean);
}

function buildGraph(plan) {
  const flows = flowsOf(plan).map(layers => el("div", "flow", ...layers.map(stages => el("div", "layer", ...stages.map(stageBox)))));
  byId("graph").replaceChildren(svg("svg", { id: "arrows", "aria-hidden": true }), ...flows);
}

function stageBox(stage) {
  const title = el("h3", "", `Stage ${stage.Number} `, el("small", "", `${stage.Phase}, ${stage.Partitioning}`));
  return el("section", "stage", title, el("ol", "", ...stage.Steps.map((step, i) => stepRow(step, stage.Steps[i - 1]))));
}

function stepRow(step, before) {
  const what = el("span", "what");
  if (before && step.Inputs[0] !== before.Number) what.append(el("span", "quiet", `after ${step.Inputs.join(", ")}: `));
  if (step.Guarantee) {
    what.append(step.Text.slice(0, -`: ${step.Guarantee}`.length), chip(toneOf(step.Guarantee), step.Guarantee));
  } else {
    what.append(step.Text);
  }
  const row = el("li", "step", el("span", "number", step.Number), what, el("span", "rate"));
  row.id = "step" + step.Number;
  return row;
}

// drawGraph takes a function that gives a step's rate, or nothing if it has none.
function drawGraph(plan, rateOf) {
  const graph = byId("graph");
  const layers = Math.max(...[...graph.querySelectorAll(".flow")].map(flow => flow.children.length));
  const down = layers * layerWidth > graph.parentNode.clientWidth;
  graph.classList.toggle("down", down);
  for (const step of stepsOf(plan)) {
    const rate = rateOf(step);
    byId("step" + step.Number).lastChild.textContent = rate === undefined ? "" : short(rate) + "/s";
  }
  const head = svg("marker", { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
    svg("path", { d: "M0 0L8 4L0 8z" }));
  const arrows = stepsOf(plan).flatMap(step => [
    ...(step.Inputs ?? []).map(input => arrow("rows", input, step.Number, down)),
    step.Reads ? arrow("reads", step.Reads, step.Number, down) : null,
  ]);
  byId("arrows").replaceChildren(head, ...arrows.filter(Boolean));
}

function boxOf(node) {
  const origin = byId("graph").getBoundingClientRect(), { x, y, width, height } = node.getBoundingClientRect();
  const left = x - origin.x, top = y - origin.y;
  return { left, top, right: left + width, bottom: top + height, x: left + width / 2, y: top + height / 2 };
}

function arrow(kind, from, to, down) {
  const rows = [byId("step" + from), byId("step" + to)], stages = rows.map(row => row.closest(".stage"));
  if (stages[0] === stages[1]) return null;
  const [a, b] = stages.map(boxOf), [rowA, rowB] = rows.map(boxOf);
  const across = (x1, y1, x2, y2) => `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2 - 8} ${y2}H${x2}`;
  const below = (x1, y1, x2, y2) => `M${x1} ${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2 - 8} ${x2} ${y2 - 8}V${y2}`;
  const adjacent = stages[0].parentNode.nextSibling === stages[1].parentNode;
  let d;
  if (down && !adjacent) { // round the boxes between
    d = `M${a.left} ${rowA.y}H${kind === "reads" ? 2 : 8}V${rowB.y}H${b.left}`;
  } else if (down) {
    d = below(a.x, a.bottom, b.x, b.top);
  } else {
    d = across(a.right, rowA.y, b.left, rowB.y);
  }
  return svg("path", { class: kind, d, "marker-end": "url(#head)" });
}
