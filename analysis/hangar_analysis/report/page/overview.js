// The whole run in a strip: the share of threads in each kind of call, and where the view is.

class Overview {
  constructor(run, view) {
    Object.assign(this, { run, view });
    this.surface = new Surface("overview", { ...TIME_MARGINS, bottom: 6 });
    const centre = (_, point) => {
      const middle = point.across * run.end_ns, half = view.time.size / 2;
      view.time.show(middle - half, middle + half);
    };
    this.surface.onDrag(centre, centre);
  }

  drawShares() {
    const { surface, run } = this, { width, height } = surface;
    const time = new Extent(run.end_ns, 0), cover = new Float32Array(width * COLOURS.length);
    run.lanes.forEach((lane) => addCover(cover, run.calls, lane, time, width));
    surface.box(IDLE, 0, 0, width, height);
    for (let x = 0; x < width; x++) {
      let y = height;
      COLOURS.forEach((colour, kind) => {
        const part = (height * cover[x * COLOURS.length + kind]) / run.lanes.length;
        if (part > 0) surface.box(colour, x, (y -= part), 1, part);
      });
    }
    surface.label("all threads, whole run", -8, height / 2, "right");
    surface.keep();
  }

  draw() {
    const { surface, view: { time } } = this, width = surface.width;
    if (this.drawnWidth !== width * devicePixelRatio) {
      this.drawnWidth = width * devicePixelRatio;
      surface.clear(34);
      this.drawShares();
    }
    surface.repaint();
    const from = (width * time.low) / time.limit, to = (width * time.high) / time.limit;
    surface.box("#ffffffa0", 0, 0, from, surface.height);
    surface.box("#ffffffa0", to, 0, width - to, surface.height);
    Object.assign(surface.pen, { strokeStyle: INK, lineWidth: 1.5 });
    surface.pen.strokeRect(from, 1, Math.max(to - from, 1), surface.height - 1);
  }
}
