// Traffic from each rank to each other. Where ranks outnumber the pixels, a cell sums several.

class Matrix {
  constructor(run, view) {
    Object.assign(this, { run, view });
    this.surface = new Surface("matrix", { left: 58, right: 92, top: 40, bottom: 6 });
    [this.senders, this.receivers] = [0, 1].map(() => new Extent(run.ranks, 2, () => this.render()));
    this.surface.zoomable(this.receivers, this.senders, () => this.surface.repaint());
    this.surface.onHover((point) => point && this.describe(point));
    ["measure", "traffic", "follow"].forEach((id) => $(id).onchange = () => this.render());
  }

  draw() {
    if ($("follow").checked || this.drawnWidth !== this.surface.width) this.render();
  }

  // Divides the ranks of an extent into cells of `size` ranks each.
  divide({ low, high }) {
    const first = Math.floor(low), end = Math.ceil(high);
    const size = 2 ** Math.max(Math.ceil(Math.log2((1.5 * (end - first)) / this.surface.width)), 0);
    return { first, end, size, cells: Math.ceil((end - first) / size) };
  }

  tally() {
    const { source, destination, tag, sent_ns, bytes, length } = this.run.messages;
    const { rows, columns } = this, traffic = $("traffic").value;
    const { low, high } = $("follow").checked ? this.view.time : { low: 0, high: Infinity };
    const sums = { bytes: new Float64Array(rows.cells * columns.cells) };
    sums.count = sums.bytes.slice();
    for (let i = 0; i < length; i++) {
      if (source[i] < rows.first || source[i] >= rows.end || destination[i] < columns.first ||
          destination[i] >= columns.end || sent_ns[i] < low || sent_ns[i] > high ||
          traffic === (tag[i] < 0 ? "own" : "collective")) continue;
      const cell = Math.floor((source[i] - rows.first) / rows.size) * columns.cells +
                   Math.floor((destination[i] - columns.first) / columns.size);
      sums.bytes[cell] += bytes[i];
      sums.count[cell]++;
    }
    return sums;
  }

  // Logarithmic, up to the most traffic of a cell, and over at least a factor of ten.
  scaleOf(values) {
    const used = values.filter((_, cell) => this.sums.count[cell] > 0);
    const most = used.reduce((a, b) => Math.max(a, b), 0);
    const low = Math.log1p(used.reduce((a, b) => Math.min(a, b), Math.floor(most / 10)));
    const size = Math.log1p(most) - low;
    return { shareOf: (value) => (size > 0 ? (Math.log1p(value) - low) / size : 1),
             at: (share) => Math.round(Math.expm1(low + share * size)) };
  }

  render() {
    const { surface } = this, measure = $("measure").value;
    surface.clear((this.drawnWidth = surface.width));
    [this.rows, this.columns] = [this.divide(this.senders), this.divide(this.receivers)];
    this.sums = this.tally();
    const values = this.sums[measure], scale = this.scaleOf(values);
    const image = new ImageData(this.columns.cells, this.rows.cells);
    values.forEach((value, cell) => {
      if (this.sums.count[cell] === 0) return;
      image.data.set([...heat(0.2 + 0.8 * scale.shareOf(value)), 255], 4 * cell);
    });
    surface.box("#f7f8fa", 0, 0, surface.width, surface.height);
    surface.picture(image);
    this.drawAxes();
    this.drawKey(scale, measure === "bytes" ? bytes : number);
    surface.keep();
  }

  drawAxes() {
    const { surface, surface: { pen, height: side } } = this;
    const mark = ({ first, end, size, cells }, put) => {
      const step = 2 ** Math.max(Math.ceil(Math.log2((36 * (end - first)) / side)), 0);
      for (let rank = Math.ceil(first / step) * step; rank < end; rank += step) {
        put(`${rank}`, ((rank - first + 0.5) / (size * cells)) * side);
      }
    };
    mark(this.columns, (text, x) => surface.label(text, x, -10, "center"));
    mark(this.rows, (text, y) => surface.label(text, -6, y, "right"));
    Object.assign(pen, { strokeStyle: RULE, lineWidth: 1 }).strokeRect(-0.5, -0.5, side + 1, side + 1);
    surface.label("receiver", side / 2, -30, "center", INK);
    pen.save();
    pen.rotate(-Math.PI / 2);
    surface.label("sender", -side / 2, -50, "center", INK);
    pen.restore();
  }

  drawKey(scale, write) {
    const { surface } = this, x = surface.width + 12, varied = scale.at(0) < scale.at(1);
    for (let y = 0; y < (varied ? 160 : 10); y++) {
      surface.box(`rgb(${heat(1 - (0.8 * y) / 160)})`, x, y, 10, 1);
    }
    for (const share of varied ? [0, 0.5, 1] : [1]) {
      surface.label(write(scale.at(share)), x + 15, 5 + (1 - share) * 150, "left");
    }
  }

  describe({ across, down }) {
    const row = Math.floor(down * this.rows.cells), column = Math.floor(across * this.columns.cells);
    const name = ({ first, end, size }, cell) =>
      span("rank", first + cell * size, Math.min(first + (cell + 1) * size, end) - 1);
    const cell = row * this.columns.cells + column;
    return [`${name(this.rows, row)} to ${name(this.columns, column)}`,
            `${bytes(this.sums.bytes[cell])} in ${counted(this.sums.count[cell], "message")}`];
  }
}
