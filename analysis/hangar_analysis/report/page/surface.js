// A canvas with margins round its plot. Positions are in CSS pixels from the plot's corner.

const TIME_MARGINS = { left: 190, right: 84 };

class Surface {
  constructor(id, margins) {
    this.canvas = $(id);
    this.pen = this.canvas.getContext("2d");
    Object.assign(this, { top: 0, bottom: 0 }, margins);
  }

  get width() { return Math.max(Math.floor(this.canvas.clientWidth) - this.left - this.right, 50); }

  clear(height) {
    const whole = this.top + height + this.bottom;
    this.height = height;
    this.canvas.style.height = `${whole}px`;
    this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(whole * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.translate(this.left, this.top);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textBaseline = "middle";
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  // Shortened if it is wider than `room`.
  label(text, x, y, align, colour = FAINT, room = Infinity) {
    const fit = Math.floor((text.length * room) / this.pen.measureText(text).width);
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.fillText(fit < text.length ? `${text.slice(0, Math.max(fit - 2, 0))}…` : text, x, y);
  }

  clipped(draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(0, 0, this.width, this.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  // Stretches an ImageData over the plot, with sharp edges.
  picture(image) {
    const sheet = Object.assign(document.createElement("canvas"),
                                { width: image.width, height: image.height });
    sheet.getContext("2d").putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(sheet, 0, 0, this.width, this.height);
  }

  timeAxis(time) {
    const width = this.width, step = roundStep((time.size * 130) / width);
    for (let tick = Math.ceil(time.low / step) * step; tick <= time.high; tick += step) {
      const x = Math.round(time.shareOf(tick) * width);
      this.box(FAINT, x, -5, 1, 4);
      this.label(moment(tick, step), x, -13, "center");
    }
  }

  // `across` and `down` are shares of the plot.
  locate(event) {
    const corner = this.canvas.getBoundingClientRect();
    const x = event.clientX - corner.left - this.left, y = event.clientY - corner.top - this.top;
    const across = x / this.width, down = y / this.height;
    return { x, y, across, down, inside: across >= 0 && across < 1 && down >= 0 && down < 1 };
  }

  // `describe` gives the lines of a tooltip, or nothing. It is given null off the plot.
  onHover(describe) {
    this.canvas.addEventListener("pointermove", (event) => {
      const point = this.locate(event);
      if (event.buttons === 0) showTip(describe(point.inside ? point : null), event);
    });
    this.canvas.addEventListener("pointerleave", () => showTip(describe(null)));
  }

  // `moved` is given where the drag began, is and last was; `ended` the first two.
  onDrag(moved, ended = () => {}) {
    let start = null, last = null;
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      start = last = { ...this.locate(event), shift: event.shiftKey };
      this.canvas.setPointerCapture(event.pointerId);
      showTip(null);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (start !== null) moved(start, this.locate(event), last);
      last = this.locate(event);
    });
    this.canvas.addEventListener("lostpointercapture", () => {
      if (start !== null) ended(start, last);
      start = null;
    });
  }

  // Dragging zooms the two extents to a box, or with Shift moves them. `repaint` wipes the box.
  zoomable(across, down, repaint) {
    const pan = (now, last) => {
      across.move(last.across - now.across);
      down.move(last.down - now.down);
    };
    const outline = (a, b) => {
      repaint();
      const [y, height] = Math.abs(b.y - a.y) > 12 ? [a.y, b.y - a.y] : [0, this.height];
      this.clipped(() => this.box("#1c243033", a.x, y, b.x - a.x, height));
    };
    const narrow = (extent, a, b) =>
      extent.show(extent.at(Math.max(Math.min(a, b), 0)), extent.at(Math.min(Math.max(a, b), 1)));
    this.onDrag((a, b, last) => (a.shift ? pan(b, last) : outline(a, b)), (a, b) => {
      repaint();
      if (!a.shift && Math.abs(b.x - a.x) > 4) narrow(across, a.across, b.across);
      if (!a.shift && Math.abs(b.y - a.y) > 12) narrow(down, a.down, b.down);
    });
    this.canvas.addEventListener("dblclick", () => [across, down].forEach((side) => side.reset()));
  }

  // Keeps what has been drawn, so that a highlight can be wiped without drawing it all again.
  keep() {
    this.kept = Object.assign(this.kept ?? document.createElement("canvas"),
                              { width: this.canvas.width, height: this.canvas.height });
    this.kept.getContext("2d").drawImage(this.canvas, 0, 0);
  }

  repaint() {
    this.pen.save();
    this.pen.resetTransform();
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.pen.drawImage(this.kept, 0, 0);
    this.pen.restore();
  }
}

function showTip(lines, event) {
  const tip = $("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.textContent = lines.filter(Boolean).join("\n");
  tip.style.left = "0";
  const beside = (at, size, room) => Math.max(at + 14 + size < room ? at + 14 : at - 14 - size, 0);
  const { clientWidth, clientHeight } = document.documentElement;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, clientHeight)}px`;
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, clientWidth)}px`;
}
