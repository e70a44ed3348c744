// Chooses the first view, and connects the controls.

// From when the first rank left MPI_Init until the last entered MPI_Finalize, or the run ended.
function workingTime(run) {
  const { name, begin_ns, end_ns, unfinished, length } = run.calls;
  const [init, threaded, finalize] =
    ["MPI_Init", "MPI_Init_thread", "MPI_Finalize"].map((call) => run.names.indexOf(call));
  let low = Infinity, high = 0;
  for (let i = 0; i < length; i++) {
    if ((name[i] === init || name[i] === threaded) && !unfinished[i]) low = Math.min(low, end_ns[i]);
    if (name[i] === finalize) high = Math.max(high, begin_ns[i]);
  }
  if (run.hung || high === 0) high = run.last_event_ns;
  return padded(run, low <= high ? low : 0, high);
}

function padded(run, low, high) {
  const size = Math.max(high - low, 200);
  return [low - size * 0.02, low + size * (run.hung ? 1.2 : 1.02)];
}

// The stretch in which these lanes entered their last calls, and as much again before it. Only
// the stuck ones count, if there are any.
function endingTime(run, lanes) {
  const { begin_ns, unfinished } = run.calls;
  const stuck = lanes.filter((lane) => unfinished[lane.end - 1]);
  let earliest = Infinity, latest = 0, before = 0;
  for (const { first, end } of stuck.length > 0 ? stuck : lanes) {
    const last = begin_ns[end - 1], previous = search(begin_ns, first, end, last) - 1;
    earliest = Math.min(earliest, last);
    latest = Math.max(latest, last);
    before = Math.max(before, previous >= first ? begin_ns[previous] : 0);
  }
  return padded(run, Math.max(2 * Math.min(earliest, before) - latest, 0), latest);
}

function showLane(view, index) {
  view.lanes.show(index - 7.5, index + 8.5);
}

function connectControls(run, view) {
  const showAll = (...time) => {
    view.time.show(...time);
    view.lanes.reset();
  };
  $("whole").onclick = () => showAll(0, run.end_ns);
  $("work").onclick = () => showAll(...workingTime(run));
  $("ending").onclick = () => showAll(...endingTime(run, run.lanes));
  $("closer").onclick = () => view.time.zoom(2);
  $("further").onclick = () => view.time.zoom(0.5);
  $("arrows").onchange = () => view.redraw();
  $("rank").onchange = () => showLane(view, laneOf(run, +$("rank").value, 0));
  addEventListener("resize", () => view.redraw());
  addEventListener("hashchange", () => view.restore());
}

function connectGraph(run, view) {
  for (const box of run.lanes.length > 0 ? document.querySelectorAll(".box") : []) {
    box.onclick = () => {
      const index = laneOf(run, +box.dataset.rank, +box.dataset.thread);
      showLane(view, index);
      view.time.show(...endingTime(run, [run.lanes[index]]));
      $("time").scrollIntoView();
    };
    box.onkeydown = (event) => event.key === "Enter" && box.onclick();
  }
}

unpack().then((run) => {
  const view = new View(run);
  $("unscripted").remove();
  view.charts.push(new Overview(run, view), new Timeline(run, view), new Matrix(run, view));
  if (run.pools.length > 0) view.charts.push(new Pools(run, view));
  if (run.links.length > 0) view.charts.push(new Links(run, view));
  connectControls(run, view);
  connectGraph(run, view);
  if (!view.restore()) $(run.hung ? "ending" : "work").click();
  view.charts.forEach((chart) => chart.draw());
});
