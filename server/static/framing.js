// Which part of the picture to show: left, top, right and bottom, as shares of it.

export const WHOLE = [0, 0, 1, 1];
const MARGIN = 0.2; // of the person's height
const WIDEN_MS = 200;
const NARROW_MS = 1300; // slowly, so that a squat still looks like one

export function createFraming() {
  let box = null;
  return (points, elapsedMs) => {
    if (!box && !points.length) return WHOLE;
    const wanted = points.length ? around(points) : WHOLE;
    box = wanted.map((edge, side) => {
      const now = box?.[side] ?? edge;
      const isWidening = points.length && (side < 2 ? edge < now : edge > now);
      return now + (edge - now) * (1 - Math.exp(-elapsedMs / (isWidening ? WIDEN_MS : NARROW_MS)));
    });
    return box;
  };
}

function around(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const margin = MARGIN * Math.max(Math.max(...ys) - Math.min(...ys), 0.2);
  return [Math.min(...xs) - margin, Math.min(...ys) - 1.2 * margin, Math.max(...xs) + margin, Math.max(...ys) + margin];
}
