// The timeline: a lane for each thread, with its axes and its controls.

class Timeline {
  constructor(run, view) {
    this.surface = new Surface("timeline", { ...TIME_MARGINS, top: 24, bottom: 2 });
    Object.assign(this, { run, view, arrows: new Arrows(this.surface, run, view) });
    this.surface.zoomable(view.time, view.lanes, () => this.surface.repaint());
    this.surface.onHover((point) => this.hover(point));
    this.surface.canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.surface.canvas.addEventListener("keydown", (event) => this.key(event));
  }

  draw() {
    const { surface, run, view } = this, { time } = view;
    surface.clear(clamp(36 * run.lanes.length, 72, 512));
    surface.timeAxis(time);
    this.nameLanes();
    surface.clipped(() => {
      const calls = counted(drawCalls(surface, run, view), "call");
      $("shown").value = [`${duration(time.size)} from ${moment(time.low, time.size / 100)}`, calls,
                          this.arrows.draw($("arrows").checked)].filter(Boolean).join(" · ");
    });
    surface.keep();
  }

  laneName({ rank, thread }) { return `rank ${rank}${thread > 0 ? `, thread ${thread}` : ""}`; }
  hostOf({ rank }) { return this.run.hosts[this.run.placement[rank]]; }

  nameLanes() {
    const { surface, run, view: { lanes } } = this;
    const step = 2 ** Math.max(Math.ceil(Math.log2((14 * lanes.size) / surface.height)), 0);
    const end = Math.min(lanes.high - 0.5, run.lanes.length - 1);
    for (let i = Math.ceil(Math.max(lanes.low - 0.5, 0) / step) * step; i <= end; i += step) {
      const y = lanes.shareOf(i + 0.5) * surface.height;
      surface.label(this.laneName(run.lanes[i]), -8, y, "right", INK);
      surface.label(this.hostOf(run.lanes[i]), surface.width + 8, y, "left", FAINT, 74);
    }
  }

  // The call under the pointer, or else one within two pixels of it.
  callAt(lane, point) {
    const { begin_ns, end_ns } = this.run.calls, { time } = this.view;
    const now = time.at(point.across), slack = (2 * time.size) / this.surface.width;
    const next = search(end_ns, lane.first, lane.end, now);
    if (next < lane.end && begin_ns[next] <= now + slack) return next;
    return next > lane.first && end_ns[next - 1] >= now - slack ? next - 1 : null;
  }

  describe(lane, i) {
    const { calls, names, sites, texts } = this.run, place = sites[calls.site[i]];
    const times = calls.count[i] > 1 ? `, ${number(calls.count[i])} times` : "";
    const length = calls.unfinished[i] ? "never returned"
                                       : `took ${duration(calls.end_ns[i] - calls.begin_ns[i])}`;
    return [names[calls.name[i]] + (place ? ` at ${place}` : "") + times,
            `${this.laneName(lane)} on ${this.hostOf(lane)}, call ${number(calls.ordinal[i])}`,
            `began at ${moment(calls.begin_ns[i], 1)}, ${length}`, texts[calls.text[i]]];
  }

  highlight(index, call) {
    const { surface, run, view, arrows } = this;
    surface.clipped(() => {
      Object.assign(surface.pen, { strokeStyle: INK, lineWidth: 1.5 });
      surface.pen.strokeRect(...callBox(surface, run, view, index, call));
      arrows.stroke(arrows.ofCall(index, call), INK, 1.6);
    });
  }

  hover(point) {
    this.surface.repaint();
    if (point === null) return null;
    const message = this.arrows.nearest(point);
    if (message !== null) {
      this.surface.clipped(() => this.arrows.stroke([message], INK, 2.2));
      return this.arrows.describe(message);
    }
    const index = Math.floor(this.view.lanes.at(point.down)), lane = this.run.lanes[index];
    const call = lane ? this.callAt(lane, point) : null;
    if (call === null) return lane && [this.laneName(lane), "in no recorded call"];
    this.highlight(index, call);
    return this.describe(lane, call);
  }

  // The plain wheel is left to scroll the page.
  wheel(event) {
    const { time, lanes } = this.view, point = this.surface.locate(event);
    const factor = Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -120, 120) / 200);
    if (event.ctrlKey || event.metaKey) time.zoom(factor, clamp(point.across, 0, 1));
    else if (event.altKey) lanes.zoom(factor, clamp(point.down, 0, 1));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) time.move(event.deltaX / 1000);
    else return;
    event.preventDefault();
  }

  key(event) {
    const { time, lanes } = this.view;
    const action = {
      w: () => time.zoom(1.5), s: () => time.zoom(1 / 1.5),
      a: () => time.move(-0.15), d: () => time.move(0.15),
      ArrowLeft: () => time.move(-0.15), ArrowRight: () => time.move(0.15),
      ArrowUp: () => lanes.move(-0.15), ArrowDown: () => lanes.move(0.15),
    }[event.key];
    if (action === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
