// Play, pause, stepping and scrubbing, and the session's video.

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
  const { playing, time, start, end, frame } = status;
  const text = `${clock(time - start)} / ${clock(end - start)}`;
  Object.assign(slider, { min: start, max: end, value: time, ariaValueText: text });
  write(byId("play"), playing ? "Pause" : "Play");
  write(byId("clock"), text);
  write(byId("frame"), `Frame ${frame}`);
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

// Runs one request at a time. Those that have to wait are merged into one.
function oneAtATime(request) {
  let waiting = null;
  let isBusy = false;
  return async (fields) => {
    waiting = { ...waiting, ...fields };
    if (isBusy) return;
    for (isBusy = true; waiting;) {
      const next = waiting;
      waiting = null;
      await request(next).catch(() => {}); // the status stream reports a lost server
    }
    isBusy = false;
  };
}

const post = oneAtATime(async (wish) => {
  const postedAt = performance.now();
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("api/replay", { method: "POST", headers, body: JSON.stringify(wish) });
  const status = await response.json();
  if (response.ok && wishedAt <= postedAt) show(status);
});

function control(wish) {
  wishedAt = performance.now();
  show({ ...replay, ...wish, frame: Math.min(Math.max(wish.frame ?? replay.frame, 0), replay.last_frame) });
  post("time" in wish ? { ...wish, frame: null } : wish); // a frame that is still waiting would win over the time
}

const jumpTo = (time) => control({ time: Math.min(Math.max(time, replay.start), replay.end) });
const stepTo = (frame) => control({ playing: false, frame });

// While playing, the picture follows the pose at `time`. In a pause it is the frame whose number is shown.
export const showFrame = oneAtATime(async ({ time, canvases }) => {
  const response = await fetch(`api/replay/frame?time=${replay?.playing === false ? replay.frame_time : time}`);
  const picture = response.status === 200 ? await createImageBitmap(await response.blob()) : null;
  for (const canvas of canvases) {
    Object.assign(canvas, { width: picture?.width ?? 0, height: picture?.height ?? 0 });
    if (picture) canvas.getContext("2d").drawImage(picture, 0, 0);
  }
  picture?.close();
});

byId("play").onclick = () => control({ playing: !replay.playing });
slider.oninput = () => jumpTo(slider.valueAsNumber);
byId("second-back").onclick = () => jumpTo(replay.time - JUMP_S);
byId("second-on").onclick = () => jumpTo(replay.time + JUMP_S);
byId("frame-back").onclick = () => stepTo(replay.frame - 1);
byId("frame-on").onclick = () => stepTo(replay.frame + 1);
