// The stretch of time and the lanes that are shown. The charts share it.

// Part of the range from 0 to `limit`, and never less than `least` of it.
class Extent {
  constructor(limit, least, changed) {
    Object.assign(this, { limit, least: Math.min(least, limit), changed, low: 0, high: limit });
  }

  get size() { return this.high - this.low; }
  at(share) { return this.low + share * this.size; }
  shareOf(value) { return (value - this.low) / this.size; }

  show(low, high) {
    const size = clamp(high - low, this.least, this.limit);
    this.low = clamp((low + high - size) / 2, 0, this.limit - size);
    this.high = this.low + size;
    this.changed();
  }

  reset() { this.show(0, this.limit); }
  move(share) { this.show(this.at(share), this.at(1 + share)); }

  // What is at `share` of the way along stays there.
  zoom(factor, share = 0.5) {
    const size = clamp(this.size / factor, this.least, this.limit), fixed = this.at(share);
    this.show(fixed - share * size, fixed + (1 - share) * size);
  }
}

class View {
  constructor(run) {
    this.time = new Extent(run.end_ns, 20, () => this.redraw());
    this.lanes = new Extent(Math.max(run.lanes.length, 1), 4, () => this.redraw());
    this.charts = [];
  }

  // However many changes come, the charts are drawn once a frame.
  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.charts.forEach((chart) => chart.draw());
      clearTimeout(this.saving);
      this.saving = setTimeout(() => this.save(), 200);
    });
  }

  save() {
    const bounds = [this.time.low, this.time.high, this.lanes.low, this.lanes.high];
    history.replaceState(null, "", `#view=${bounds.map((value) => +value.toFixed(1))}`);
  }

  restore() {
    const bounds = location.hash.replace("#view=", "").split(",").map(parseFloat);
    if (bounds.length !== 4 || !bounds.every(Number.isFinite)) return false;
    this.time.show(bounds[0], bounds[1]);
    this.lanes.show(bounds[2], bounds[3]);
    return true;
  }
}
