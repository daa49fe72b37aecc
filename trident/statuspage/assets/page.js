
const pollEvery = 2000, pollTimeout = 10e3;
// Rates are taken over rateTime, and latencies over latencyTime.
const rateTime = 10e3, latencyTime = 60e3;
const periodLength = 5000;
const shownPartitions = 12, shownAnswer = 100e3;

// views has the answers of the last minute, oldest first.
let views = [];
let drawnPlan = "";

// ownURL keeps the page's parameters, which may hold a token, and drops a user and password, which fetch refuses.
function ownURL(name, value) {
  const url = new URL(location.href);
  url.username = url.password = url.hash = "";
  url.searchParams.set(name, value);
  return url;
}

async function poll() {
  try {
    const reply = await fetch(ownURL("status", ""), { signal: AbortSignal.timeout(pollTimeout) });
    if (!reply.ok) throw new Error(`${reply.status} ${reply.statusText}`);
    remember(await reply.json());
    document.body.classList.remove("stale");
    showVerdict(views.at(-1).Verdict);
    show();
  } catch (error) {
    document.body.classList.add("stale");
    const since = views.length > 0 ? ` The figures below are from ${clock(views.at(-1).At)}.` : "";
    showVerdict({ Level: "bad", Headline: "No answer from the job", Detail: `${error.message}.${since}` });
  }
  setTimeout(poll, pollEvery);
}

function remember(view) {
  for (const list of ["Lanes", "Members", "Errors", "Functions", "History"]) view[list] ??= [];
  const calls = v => sum(v.Functions.map(f => f.Time.Count)), last = views.at(-1);
  const plan = JSON.stringify(view.Plan);
  if (plan !== drawnPlan || view.Totals.Batches < last.Totals.Batches || calls(view) < calls(last)) views = []; // It has restarted.
  views = [...views.filter(v => view.At - v.At <= latencyTime), view];
  if (plan !== drawnPlan) {
    drawnPlan = plan;
    showPlan(view.Plan);
  }
}

function showPlan(plan) {
  buildGraph(plan);
  const functions = stepsOf(plan).map(step => step.Function).filter(Boolean);
  byId("function").replaceChildren(...functions.map(name => new Option(name, name)));
  byId("try").hidden = functions.length === 0;
  byId("topology").textContent = plan.Topology;
}

function showVerdict(verdict) {
  byId("verdict").className = verdict.Level;
  if (byId("headline").textContent !== verdict.Headline) fill("headline", verdict.Headline); // A screen reader says each change.
  fill("detail", verdict.Detail);
  document.title = [verdict.Headline, views.at(-1)?.Plan.Topology].filter(Boolean).join(" · ");
}

function show() {
  const view = views.at(-1);
  if (!view) return;
  const self = view.Members.find(member => member.Self);
  fill("copy", self ? `member ${self.Name}, one of ${view.Members.length}; the figures are of its lanes` : "");
  fill("clock", "as of " + clock(view.At));
  showPromises(view);
  showFigures(view);
  showCharts(view);
  drawGraph(view.Plan, step => rateOf(v => step.Function ? v.Functions.find(f => f.Name === step.Function).Time.Count : v.Totals.Rows?.[step.Number]));
  showLanes(view);
  showErrors(view);
}

// rateOf gives how fast a count grows. It needs two answers.
function rateOf(count) {
  const now = views.at(-1), then = views.slice(0, -1).find(v => now.At - v.At <= rateTime) ?? views.at(-2);
  if (!then || count(now) === undefined || now.At <= then.At) return undefined;
  return (count(now) - (count(then) ?? 0)) * 1000 / (now.At - then.At);
}

// showPromises says how right the results are.
function showPromises({ Plan, Totals }) {
  fill("promises", ...[
    ...stepsOf(Plan).filter(step => step.Guarantee).map(step => [toneOf(step.Guarantee), `${step.Writes}: ${step.Guarantee}`]),
    Totals.Bad > 0 && ["warn", `${counted(Totals.Bad, "bad record")} left out`],
    Totals.Late > 0 && ["warn", counted(Totals.Late, "late record")],
    ...(Plan.Warnings ?? []).map(warning => ["warn", warning]),
  ].filter(Boolean).map(([tone, text]) => el("li", "chip " + tone, text)));
}

// latency gives bounds on the median and the 99th percentile: of the last minute, or if nothing happened then, of all time.
function latency(histogramsOf) {
  const merged = view => {
    const all = histogramsOf(view);
    return { count: sum(all.map(h => h.Count)), counts: view.Commits.Bounds.map((_, i) => sum(all.map(h => h.Counts[i]))) };
  };
  const now = merged(views.at(-1)), first = merged(views[0]), bounds = views[0].Commits.Bounds;
  if (now.count === 0) return ["–", "none yet"];
  const then = first.count < now.count ? first : { count: 0, counts: bounds.map(() => 0) };
  const quantile = share => {
    const at = now.counts.findIndex((count, i) => count - then.counts[i] >= share * (now.count - then.count));
    return at < 0 ? "> " + span(bounds.at(-1)) : "≤ " + span(bounds[at]);
  };
  return [quantile(0.5), "99% " + quantile(0.99)];
}

function showFigures(view) {
  const { Totals, Verdict } = view, last = Math.max(0, ...view.Lanes.map(lane => lane.CommittedAt));
  const reads = Totals.CacheHits + Totals.CacheMisses;
  const figure = (name, value, note, tone = "") => el("div", tone, el("dt", "", name), el("dd", "", el("b", "", value), el("small", "", note)));
  fill("figures",
    figure("Lag", Verdict.Lag < 0 ? "–" : short(Verdict.Lag), Verdict.Lag < 0 ? "unknown" : "records waiting", Verdict.Lag > 0 && Verdict.Level !== "ok" ? "warn" : ""),
    figure("Throughput", short(view.Rate) + "/s", `${short(Totals.Records)} records so far`),
    figure("Last commit", last ? span(view.At - last) + " ago" : "–", `${short(Totals.Batches)} in all, ${short(Totals.Replays)} replayed`),
    figure("Median commit", ...latency(v => [v.Commits])),
    figure("Median query", ...latency(v => v.Functions.map(f => f.Time))),
    figure("Cache hits", reads ? Math.floor(100 * Totals.CacheHits / reads) + "%" : "–", `of ${short(reads)} keys read`));
}

function showCharts({ History, At }) {
  const from = Math.min(History[0]?.Start ?? At, At - 60e3), end = period => Math.min(period.Start + periodLength, At);
  const rates = History.filter(p => end(p) - p.Start >= periodLength / 2).map(p => [end(p), p.Records * 1000 / (end(p) - p.Start)]);
  drawChart("throughput", rates, from, At, "nothing yet");
  drawChart("lag", History.filter(p => p.Lag >= 0).map(p => [end(p), p.Lag]), from, At, "not known");
}

function showLanes(view) {
  const grouped = view.Members.length > 0;
  const own = cell => lane => lane.State === "elsewhere" ? [] : cell(lane);
  const columns = [
    grouped && ["Lane", lane => [lane.Name], "name"],
    grouped && ["Member", lane => [lane.Owner], "name"],
    ["State", lane => [chip(lane.State, lane.State), el("small", "", lane.Since ? ` for ${span(view.At - lane.Since)}` : "")]],
    ["Txid", own(lane => [whole(lane.TxID), el("small", "", lane.CommittedAt ? ` ${span(view.At - lane.CommittedAt)} ago` : "")])],
    view.Lanes.some(lane => lane.Watermark) && ["Watermark", own(lane => watermark(lane.Watermark, view.At))],
    ["In flight", own(lane => lane.InFlight?.length ? lane.InFlight.map(batch => batchChip(batch, view.At)) : [el("small", "", "none")]), "many"],
    view.Lanes.some(lane => lane.Lag) && ["Lag", lagChips, "many"],
  ].filter(Boolean);
  const rows = view.Lanes.flatMap(lane => {
    const row = el("tr", "", ...columns.map(([name, cell, className]) => {
      const td = el("td", className, ...cell(lane));
      td.dataset.label = name;
      td.classList.toggle("none", td.childNodes.length === 0);
      return td;
    }));
    const cause = Object.assign(el("td", "", lane.Err), { colSpan: columns.length });
    return lane.Err && grouped ? [row, el("tr", "cause", cause)] : [row];
  });
  fill("lanes-title", grouped ? "Members and lanes" : "Progress");
  fill("members", ...view.Members.map(({ Name, Self, Lanes }) =>
    el("li", Self ? "chip active" : "chip", `${Name}${Self ? " (this copy)" : ""}: ${counted(Lanes?.length ?? 0, "lane")}`)));
  fill("lanes", el("thead", "", el("tr", "", ...columns.map(([name]) => el("th", "", name)))), el("tbody", "", ...rows));
}

function watermark(ms, now) {
  const date = new Date(ms);
  if (!ms || isNaN(date)) return [];
  return [date.toISOString().replace(/T(.{8}).*/, " $1 UTC"), el("br"), el("small", "", ms <= now ? `${span(now - ms)} ago` : `in ${span(ms - now)}`)];
}

function batchChip({ TxID, Begun, Replay, Committing }, now) {
  return chip(Replay ? "warn" : "active", `${whole(TxID)}${Replay ? " replay" : ""} ${Committing ? "committing" : "open"}, ${span(now - Begun)}`);
}

// lagChips shows the partitions that are furthest behind.
function lagChips(lane) {
  return (lane.Lag ?? []).flatMap(({ Stream, Partitions, Err }) => {
    const prefix = lane.Lag.length > 1 ? Stream + " " : "", all = Object.entries(Partitions ?? {}).sort((a, b) => b[1] - a[1]);
    const chips = all.slice(0, shownPartitions).map(([name, records]) => chip("", `${prefix}${name}: ${short(records)}`));
    if (all.length > shownPartitions) chips.push(el("small", "", `and ${all.length - shownPartitions} more`));
    return Err ? [chip("bad", prefix + "unknown"), ...chips] : chips;
  });
}

function showErrors({ Errors, At }) {
  const items = Errors.map(({ At: at, Kind, Lane, Count, Text }) => {
    const facts = [`${clock(at)}, ${span(At - at)} ago`, Lane && `lane ${Lane}`, Count > 1 && counted(Count, "time")];
    const tone = Kind === "retried" || Kind === "fatal" ? "bad" : "warn";
    return el("li", "", chip(tone, Kind), el("span", "quiet", facts.filter(Boolean).join(" · ")), el("pre", "", Text));
  });
  fill("errors", ...(items.length > 0 ? items : [el("li", "", el("small", "", "None since this copy started."))]));
}

let asked = 0;

async function ask(event) {
  event.preventDefault();
  const mine = ++asked, start = performance.now(), facts = [];
  let text, ok = false;
  byId("answered").textContent = "asking…";
  try {
    const reply = await fetch(ownURL("query", byId("function").value), { method: "POST", body: byId("args").value });
    text = await reply.text();
    ok = reply.ok;
    if (!ok && reply.headers.get("Content-Type") === "application/json") text = JSON.parse(text).errorMessage ?? text;
    if (!ok) facts.push(`status ${reply.status}`);
    if (reply.headers.has("Drpc-Txid")) facts.push(`as of txid ${reply.headers.get("Drpc-Txid")}`);
  } catch (error) {
    text = error.message;
  }
  if (mine !== asked) return;
  if (text.length > shownAnswer) facts.push(`the first ${whole(shownAnswer)} of ${whole(text.length)} characters`);
  Object.assign(byId("answer"), { hidden: false, className: ok ? "" : "bad", textContent: text.slice(0, shownAnswer) });
  byId("answered").textContent = [...facts, `took ${span(Math.round(performance.now() - start))}`].join(" · ");
}

byId("query").addEventListener("submit", ask);
addEventListener("resize", show);
poll();
