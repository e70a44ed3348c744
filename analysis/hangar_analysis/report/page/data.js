// Unpacks what pack.py wrote. Calls are in order of rank, thread and time.

const NEVER = -1;

async function inflate(text) {
  const letters = atob(text), packed = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) packed[i] = letters.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpackColumn(text, length) {
  const planes = await inflate(text), values = new Float64Array(length);
  for (let i = 0, value = 0; i < length; i++) {
    let coded = 0;
    for (let at = planes.length - length + i; at >= 0; at -= length) coded = coded * 256 + planes[at];
    values[i] = value += planes[i] & 1 ? -(coded + 1) / 2 : coded / 2;
  }
  return values;
}

async function unpackTable({ length, columns }) {
  const table = { length };
  for (const [name, text] of Object.entries(columns)) table[name] = await unpackColumn(text, length);
  return table;
}

// A lane is one thread's row: its calls are those from `first` up to `end`.
function findLanes(calls) {
  const lanes = [];
  for (let i = 0; i < calls.length; i++) {
    if (i === 0 || calls.rank[i] !== calls.rank[i - 1] || calls.thread[i] !== calls.thread[i - 1]) {
      lanes.push({ rank: calls.rank[i], thread: calls.thread[i], first: i });
    }
    lanes.at(-1).end = i + 1;
  }
  return lanes;
}

// The first index from `low` up to `high` whose value is at least `least`; otherwise `high`.
function search(values, low, high, least) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

// One of the engine's own threads has no lane, and is given its rank's first.
function laneOf(run, rank, thread) {
  const first = Math.min(search(run.laneRanks, 0, run.lanes.length, rank), run.lanes.length - 1);
  for (let i = first; run.lanes[i]?.rank === rank; i++) {
    if (run.lanes[i].thread === thread) return i;
  }
  return first;
}

// A call that never returned is drawn to a little past the last event, so that it can be seen.
function derive(run) {
  const { calls, messages } = run;
  run.hung = calls.unfinished.includes(1);
  run.end_ns = Math.max(run.last_event_ns * (run.hung ? 1.08 : 1), 100);
  calls.end_ns = calls.end_ns.map((end, i) => (calls.unfinished[i] ? run.end_ns : end));
  calls.kind = new Uint8Array(calls.length).map(
    (_, i) => (calls.unfinished[i] ? STUCK : run.kinds[calls.name[i]]));
  run.lanes = findLanes(calls);
  run.laneRanks = run.lanes.map((lane) => lane.rank);
  messages.from = messages.source.map((rank, i) => laneOf(run, rank, messages.source_thread[i]));
  messages.to = messages.destination.map(
    (rank, i) => laneOf(run, rank, messages.destination_thread[i]));
}

async function unpack() {
  const run = JSON.parse($("data").textContent);
  run.calls = await unpackTable(run.calls);
  run.messages = await unpackTable(run.messages);
  run.texts = new TextDecoder().decode(await inflate(run.texts)).split("\n");
  derive(run);
  return run;
}
