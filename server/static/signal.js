// The waterfall and the Doppler view. The colour scales are fixed, so two placements can be compared.

import { byId } from "./dom.js";
import { follow } from "./stream.js";

const STEP_S = 0.032;
const COLUMNS = 250;
const SETTLE_STEPS = 60; // the waterfall shows the change from the mean of about this many
const DIVERGING = [
  [120, 205, 255],
  [36, 112, 190],
  [14, 18, 28],
  [196, 88, 30],
  [255, 196, 130],
];
const GLOWING = [
  [10, 12, 22],
  [48, 20, 96],
  [140, 40, 128],
  [226, 84, 96],
  [252, 168, 108],
  [252, 250, 196],
];

export function followSignal() {
  const waterfall = createPlot(byId("waterfall"), DIVERGING, -3, 3);
  const doppler = createPlot(byId("doppler"), GLOWING, -34, 2);
  let lastTime = NaN;
  let usual, steps;
  follow("ws/signal", {
    onMessage: ({ time, amplitudes_db: rows, doppler_db: spectra }) => {
      if (!rows.length) return;
      const passed = Math.round((time - lastTime) / STEP_S);
      const isFresh = !(passed > 0 && passed < COLUMNS) || usual.length !== rows[0].length;
      if (isFresh) [usual, steps] = [rows[0], 0];
      const changes = rows.map((row) => {
        steps = Math.min(steps + 1, SETTLE_STEPS);
        usual = usual.map((mean, band) => mean + (row[band] - mean) / steps);
        return row.map((level, band) => level - usual[band]);
      });
      const shift = isFresh ? COLUMNS : passed - 1 + rows.length;
      waterfall(changes, shift);
      doppler(spectra, shift);
      lastTime = time + (rows.length - 1) * STEP_S;
    },
  });
}

// Returns a function that scrolls by `shift` columns, and paints new ones at the right edge.
function createPlot(canvas, colours, lowest, highest) {
  const context = canvas.getContext("2d");
  canvas.width = COLUMNS;
  return (columns, shift) => {
    const height = columns[0].length;
    if (canvas.height !== height) canvas.height = height;
    context.globalCompositeOperation = "copy";
    context.drawImage(canvas, -shift, 0);
    const image = new ImageData(columns.length, height);
    columns.forEach((column, x) =>
      column.forEach((value, y) => {
        image.data.set(
          colourAt(colours, (value - lowest) / (highest - lowest)),
          4 * ((height - 1 - y) * columns.length + x),
        );
      }),
    );
    context.putImageData(image, COLUMNS - columns.length, 0);
  };
}

function colourAt(colours, share) {
  const position = Math.min(Math.max(share, 0), 0.9999) * (colours.length - 1);
  const [from, to] = colours.slice(Math.floor(position));
  return [...from.map((channel, index) => channel + (to[index] - channel) * (position % 1)), 255];
}
