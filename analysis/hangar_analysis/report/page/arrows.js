// Draws messages, from where the send was posted to where the receive completed.

const MOST_ARROWS = 600;

class Arrows {
  constructor(surface, run, view) {
    Object.assign(this, { surface, run, view, messages: run.messages, drawn: [] });
  }

  lost(i) { return this.messages.received_ns[i] === NEVER; }

  // Those that touch the view and have an end in one of its lanes.
  visible() {
    const { sent_ns, received_ns, from, to, length } = this.messages, { time, lanes } = this.view;
    const top = Math.floor(lanes.low), arrived = [], lost = [];
    for (let i = 0; i < length; i++) {
      const never = received_ns[i] === NEVER;
      if (sent_ns[i] <= time.high && (never || received_ns[i] >= time.low) &&
          ((from[i] >= top && from[i] < lanes.high) || (to[i] >= top && to[i] < lanes.high))) {
        (never ? lost : arrived).push(i);
      }
    }
    return { arrived, lost };
  }

  // One that was never received has no time of arrival, and is given a short slope.
  ends(i, width = this.surface.width) {
    const { sent_ns, received_ns, from, to } = this.messages, { time, lanes } = this.view;
    const y = (lane) => lanes.shareOf(lane + 0.65) * this.surface.height;
    const x = time.shareOf(sent_ns[i]) * width;
    const reached = this.lost(i) ? x + 40 : time.shareOf(received_ns[i]) * width;
    return [x, y(from[i]), reached, y(to[i])];
  }

  stroke(indices, colour, thickness, dashes = []) {
    const { pen, width } = this.surface, lines = new Path2D(), heads = new Path2D();
    for (const [x0, y0, x1, y1] of indices.map((i) => this.ends(i, width))) {
      const angle = Math.atan2(y1 - y0, x1 - x0), size = 4 + 2.5 * thickness;
      lines.moveTo(x0, y0);
      lines.lineTo(x1, y1);
      heads.moveTo(x1, y1);
      for (const side of [-0.4, 0.4]) {
        heads.lineTo(x1 - size * Math.cos(angle + side), y1 - size * Math.sin(angle + side));
      }
    }
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: thickness });
    pen.setLineDash(dashes);
    pen.stroke(lines);
    pen.fill(heads);
  }

  // A crowd of arrows would hide the calls, so none of it is drawn. Returns a remark on that.
  draw(wanted) {
    const { arrived, lost } = wanted ? this.visible() : { arrived: [], lost: [] };
    const shown = arrived.length <= MOST_ARROWS ? arrived : [];
    const stranded = lost.length <= MOST_ARROWS ? lost : [];
    this.stroke(shown, shown.length > 150 ? `${INK}80` : `${INK}cc`, shown.length > 150 ? 0.6 : 1);
    this.stroke(stranded, "#6d0f0b", 1.3, [4, 3]);
    this.drawn = [...shown, ...stranded];
    const count = arrived.length + lost.length;
    const advice = this.drawn.length < count ? " (zoom in for arrows)" : "";
    return wanted ? counted(count, "message") + advice : "";
  }

  nearest({ x, y }) {
    const width = this.surface.width;
    let best = null, least = 3;
    for (const i of this.drawn) {
      const [x0, y0, x1, y1] = this.ends(i, width), dx = x1 - x0, dy = y1 - y0;
      const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
      const distance = Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
      if (distance < least) [best, least] = [i, distance];
    }
    return best;
  }

  // Those that call `call` of a lane posted, or that arrived there during it.
  ofCall(lane, call) {
    const { from, to, source_ordinal, destination_ordinal, received_ns, length } = this.messages;
    const { ordinal, begin_ns, end_ns } = this.run.calls, found = [];
    for (let i = 0; i < length && found.length < MOST_ARROWS; i++) {
      if ((from[i] === lane && source_ordinal[i] === ordinal[call]) ||
          (to[i] === lane && (destination_ordinal[i] === ordinal[call] ||
                              (received_ns[i] > begin_ns[call] && received_ns[i] <= end_ns[call])))) {
        found.push(i);
      }
    }
    return found;
  }

  describe(i) {
    const { source, destination, tag, call, sent_ns, received_ns } = this.messages;
    return [`${bytes(this.messages.bytes[i])} from rank ${source[i]} to rank ${destination[i]}`,
            this.run.names[call[i]] + (tag[i] >= 0 ? `, tag ${tag[i]}` : ""),
            `sent at ${moment(sent_ns[i], 1)}`,
            this.lost(i) ? "never received"
                         : `received ${duration(received_ns[i] - sent_ns[i])} later`];
  }
}
