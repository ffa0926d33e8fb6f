// Play, pause and scrubbing, and the session's video.

import { byId, write } from "./dom.js";

const JUMP_S = 1;
const SETTLE_MS = 400; // a status that left before our last wish must not undo it

const slider = byId("position");
let replay = null;
let wishedAt = -Infinity;

export function showReplay(status) {
  byId("transport").hidden = !status;
  if (!status || performance.now() - wishedAt > SETTLE_MS) show(status);
}

function show(status) {
  if (!(replay = status)) return;
  const { playing, time, start, end } = status;
  const text = `${clock(time - start)} / ${clock(end - start)}`;
  Object.assign(slider, { min: start, max: end, value: time, ariaValueText: text });
  write(byId("play"), playing ? "Pause" : "Play");
  write(byId("clock"), text);
}

const clock = (seconds) => `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;

// Runs one request at a time, and of those that had to wait only the newest.
function newestOnly(request) {
  let waiting = null;
  let isBusy = false;
  return async (...values) => {
    waiting = values;
    if (isBusy) return;
    for (isBusy = true; waiting; ) {
      const next = waiting;
      waiting = null;
      await request(...next).catch(() => {}); // the status stream reports a lost server
    }
    isBusy = false;
  };
}

const post = newestOnly((wish) => fetch("api/replay", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(wish) }));

function control(playing, time) {
  wishedAt = performance.now();
  time &&= Math.min(Math.max(time, replay.start), replay.end);
  show({ ...replay, playing, time: time ?? replay.time });
  post({ playing, time });
}

export const showFrame = newestOnly(async (time, canvases) => {
  const response = await fetch(`api/replay/frame?time=${time}`);
  const picture = response.status === 200 ? await createImageBitmap(await response.blob()) : null;
  for (const canvas of canvases) {
    Object.assign(canvas, { width: picture?.width ?? 0, height: picture?.height ?? 0 });
    if (picture) canvas.getContext("2d").drawImage(picture, 0, 0);
  }
  picture?.close();
});

byId("play").onclick = () => control(!replay.playing);
slider.oninput = () => control(replay.playing, slider.valueAsNumber);
addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!replay || !direction || event.altKey || event.metaKey) return;
  event.preventDefault();
  control(replay.playing, replay.time + direction * (event.shiftKey ? 0.032 : JUMP_S));
});
