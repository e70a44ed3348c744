// Pools and links: a strip for each, on the timeline's axis.

const FEW_LINKS = 8;

// A subclass gives `strips`, and says how to draw, sum up and describe one.
class Strips {
  constructor(id, view, pitch) {
    Object.assign(this, { view, pitch, surface: new Surface(id, { ...TIME_MARGINS, top: 22 }) });
    this.surface.onHover((point) => point && this.hover(point));
  }

  draw() {
    const { surface, pitch, view: { time } } = this, width = surface.width;
    surface.clear(this.strips.length * pitch);
    surface.timeAxis(time);
    this.strips.forEach((strip, row) => {
      const y = row * pitch, height = pitch - Math.ceil(pitch / 8);
      const edge = (step) => clamp(Math.round(time.shareOf(step * strip.step_ns) * width), 0, width);
      surface.box(IDLE, 0, y, width, height);
      this.drawStrip(strip, (step, colour, share) => surface.box(
        colour, edge(step), y + height * (1 - share), edge(step + 1) - edge(step), height * share));
      surface.label(strip.name, -8, y + height / 2, "right", INK, surface.left - 10);
      surface.label(this.summary(strip), width + 8, y + height / 2, "left", FAINT, 76);
    });
  }

  hover(point) {
    const strip = this.strips[Math.floor(point.y / this.pitch)];
    const step = Math.floor(this.view.time.at(point.across) / strip.step_ns);
    const lines = this.describe(strip, step);
    return lines && [...lines, `${duration(strip.step_ns)} from ` +
                               moment(step * strip.step_ns, strip.step_ns)];
  }
}

class Pools extends Strips {
  constructor(run, view) {
    super("pools", view, 32);
    this.strips = run.pools;
  }

  drawStrip({ most, mean, limit }, bar) {
    const peak = Math.max(...most);
    most.forEach((count, step) => {
      const full = limit > 0 && count >= limit;
      bar(step, full ? "#eda09c" : "#b5d0ec", count / peak);
      bar(step, full ? COLOURS[STUCK] : COLOURS[0], mean[step] / peak);
    });
  }

  summary({ most, limit }) {
    const peak = number(Math.max(...most));
    return limit > 0 ? `${peak} of ${number(limit)}` : `peak ${peak}`;
  }

  describe({ name, most, mean, rank, limit }, step) {
    return step < most.length && [
      name, `${number(most[step])} out at rank ${rank[step]}; the mean is ${number(mean[step])}`,
      limit > 0 ? `its ceiling is ${number(limit)}` : "it has no ceiling"];
  }
}

class Links extends Strips {
  constructor(run, view) {
    super("links", view, 16);
    this.links = run.links;
    $("more-links").parentNode.hidden = run.links.length <= FEW_LINKS;
    $("more-links").addEventListener("change", () => this.draw());
  }

  get strips() { return $("more-links").checked ? this.links : this.links.slice(0, FEW_LINKS); }

  drawStrip({ use }, bar) {
    use.forEach((share, step) => share > 0 && bar(step, `rgb(${heat(0.1 + 0.9 * share)})`, 1));
  }

  percent(share) { return `${+(100 * share).toPrecision(3)}%`; }
  
  summary({ use }) {
    const peak = Math.max(...use);
    return peak < 0.01 ? "under 1%" : `peak ${this.percent(peak)}`;
  }

  describe(link, step) {
    return step < link.use.length &&
           [link.name, `${this.percent(link.use[step])} of ${rate(link.rate)}`];
  }
}
