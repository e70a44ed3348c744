// Draws calls: each as a box while they are few, and otherwise as the mix of kinds in each pixel.

const MOST_BOXES = 12000;
const KIND_CHANNELS = COLOURS.map(channels), IDLE_CHANNELS = channels(IDLE);

// The lanes that `lanes` touches, each with its calls that `time` touches.
function visibleCalls(run, time, lanes) {
  const rows = [];
  for (let index = Math.floor(lanes.low); index < Math.min(lanes.high, run.lanes.length); index++) {
    const lane = run.lanes[index];
    const first = search(run.calls.end_ns, lane.first, lane.end, time.low);
    rows.push({ index, first, end: search(run.calls.begin_ns, first, lane.end, time.high + 1) });
  }
  return rows;
}

// Adds to `cover`, for each pixel and kind, the share of the pixel that the row's calls fill.
function addCover(cover, calls, row, time, width) {
  const scale = width / time.size, { low } = time, { begin_ns, end_ns, kind } = calls;
  for (let i = row.first; i < row.end; i++) {
    const from = Math.max((begin_ns[i] - low) * scale, 0);
    const to = Math.min((end_ns[i] - low) * scale, width);
    for (let x = from | 0; x < to; x++) {
      cover[x * COLOURS.length + kind[i]] += Math.min(to, x + 1) - Math.max(from, x);
    }
  }
}

function blendLine(image, y, cover, laneCount) {
  for (let x = 0, at = 4 * y * image.width; x < image.width; x++, at += 4) {
    let [red, green, blue] = IDLE_CHANNELS;
    for (let kind = 0; kind < COLOURS.length; kind++) {
      const share = cover[x * COLOURS.length + kind] / laneCount;
      if (share === 0) continue;
      red += share * (KIND_CHANNELS[kind][0] - IDLE_CHANNELS[0]);
      green += share * (KIND_CHANNELS[kind][1] - IDLE_CHANNELS[1]);
      blue += share * (KIND_CHANNELS[kind][2] - IDLE_CHANNELS[2]);
    }
    image.data[at] = red;
    image.data[at + 1] = green;
    image.data[at + 2] = blue;
    image.data[at + 3] = 255;
  }
}

// Every lane counts towards some line of pixels, so that one odd rank in a thousand still shows.
function drawBlended(surface, run, view, rows) {
  const { width, height } = surface, image = new ImageData(width, height);
  const cover = new Float32Array(width * COLOURS.length);
  const rowAt = (y) => Math.min(Math.floor(view.lanes.at(y / height)) - rows[0].index, rows.length);
  for (let y = 0; y < height; y++) {
    const first = rowAt(y), band = rows.slice(first, Math.max(rowAt(y + 1), first + 1));
    if (y > 0 && band.length === 1 && rowAt(y - 1) === first) {
      image.data.copyWithin(4 * y * width, 4 * (y - 1) * width, 4 * y * width);
      continue;
    }
    cover.fill(0);
    band.forEach((row) => addCover(cover, run.calls, row, view.time, width));
    blendLine(image, y, cover, band.length);
  }
  surface.picture(image);
}

// Where call `i` of a lane is: x, y, width and height.
function callBox(surface, run, view, lane, i, width = surface.width) {
  const pitch = surface.height / view.lanes.size;
  const from = Math.max(view.time.shareOf(run.calls.begin_ns[i]) * width, -1);
  const to = Math.min(view.time.shareOf(run.calls.end_ns[i]) * width, width + 1);
  return [from, (lane - view.lanes.low) * pitch, Math.max(to - from, 1), pitch];
}

function drawBox(surface, run, i, [x, y, width, height]) {
  const { kind, name, site } = run.calls;
  surface.box(COLOURS[kind[i]], x, y, width > 4 ? width - 0.6 : width, height);
  if (width > 44 && height >= 13) {
    const place = width > 230 ? `  ${run.sites[site[i]] ?? ""}` : "";
    const text = width > 110 ? run.names[name[i]] : run.names[name[i]].replace("MPI_", "");
    surface.label(text + place, x + 5, y + Math.min(height / 2, 10), "left",
                  kind[i] === STUCK ? "#fff" : INK, width - 8);
  }
}

// From right to left, or a call that takes no time would vanish under the next.
function drawBoxes(surface, run, view, rows) {
  const width = surface.width;
  surface.box(IDLE, 0, 0, width, surface.height);
  for (const row of rows) {
    for (let i = row.end - 1; i >= row.first; i--) {
      drawBox(surface, run, i, callBox(surface, run, view, row.index, i, width));
    }
  }
}

// Returns how many calls are in view.
function drawCalls(surface, run, view) {
  const rows = visibleCalls(run, view.time, view.lanes), pitch = surface.height / view.lanes.size;
  const count = rows.reduce((sum, row) => sum + row.end - row.first, 0);
  const blend = rows.length > 0 && (count > MOST_BOXES || pitch < 2);
  (blend ? drawBlended : drawBoxes)(surface, run, view, rows);
  for (const row of pitch >= 6 ? rows : []) {
    const gap = Math.min(pitch / 7, 5);
    surface.box("#fff", 0, (row.index + 1 - view.lanes.low) * pitch - gap / 2, surface.width, gap);
  }
  return count;
}
