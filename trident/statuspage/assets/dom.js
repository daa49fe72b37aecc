// Text reaches the page only as text nodes. The policy forbids every other way.

const byId = id => document.getElementById(id);

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// fill leaves a node alone while the reader has selected text in it, as to copy an error.
function fill(id, ...children) {
  const node = byId(id), selection = getSelection();
  if (selection.isCollapsed || !node.contains(selection.anchorNode)) node.replaceChildren(...children);
}

const chip = (tone, text) => el("span", "chip " + tone, text);
const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const whole = n => n.toLocaleString("en");
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const short = n => n.toLocaleString("en", { notation: "compact", maximumSignificantDigits: n < 10 ? 2 : 3 });
const clock = ms => new Date(ms).toLocaleTimeString("en-GB");

function span(ms) {
  if (ms < 1000) return `${ms < 10 ? +Math.max(ms, 0).toFixed(2) : Math.round(ms)} ms`;
  if (ms < 10e3) return `${+(ms / 1e3).toFixed(1)} s`;
  if (ms < 120e3) return `${Math.round(ms / 1e3)} s`;
  if (ms < 7200e3) return `${Math.round(ms / 60e3)} min`;
  if (ms < 172800e3) return `${Math.round(ms / 3600e3)} h`;
  return `${Math.round(ms / 86400e3)} days`;
}
