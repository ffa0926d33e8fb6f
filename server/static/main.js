// Follows the server's status, and keeps one stage for each of its models.

import { byId, isOn, write } from "./dom.js";
import { createFraming, WHOLE } from "./framing.js";
import { showFrame, showReplay } from "./replay.js";
import { followSignal, showLink } from "./signal.js";
import { Stage } from "./stage.js";
import { follow } from "./stream.js";

const OFFLINE = { problem: "No connection to the server. Check that `adapose serve` is running." };
const stages = [];
const frame = createFraming();

function showStatus({ link, models, replay }) {
  while (stages.length > models.length) {
    const stage = stages.pop();
    stage.stop();
    stage.element.remove();
  }
  models.forEach((model, index) =>
    (stages[index] ??= new Stage(model, index, index ? () => {} : followPose)).describe(model),
  );
  byId("poses").hidden = !models.length;
  byId("compare").hidden = models.length < 2;
  byId("video").hidden = !replay?.has_video;
  write(byId("label"), replay ? "Label" : "True pose");
  showMark(link, replay);
  showLink(link, stages[0]?.pose.latency_ms);
  showReplay(replay);
}

function followPose({ time, label }) {
  if (label) byId("label").hidden = false;
  if (!byId("video").hidden && isOn("video")) showFrame({ time, canvases: stages.map((stage) => stage.canvas) });
}

// "Live" is a promise about this moment; the other two marks stay for as long as they are true.
function showMark({ source, state }, replay) {
  const mark = source === "live" && state !== "flowing" ? null : source;
  const words = mark === "simulated" && replay ? "simulated replay" : (mark ?? "no signal");
  document.body.dataset.source = mark ?? "";
  write(byId("source"), replay && !replay.playing ? `${words}, paused` : words);
  document.title = `adapose: ${words}`;
}

function draw(nowMs, lastMs = nowMs) {
  const shown = isOn("compare") ? stages : stages.slice(0, 1);
  const box = frame(
    shown.flatMap((stage) => stage.points(isOn("label"))),
    nowMs - lastMs,
  );
  for (const stage of shown) stage.draw(nowMs - lastMs, isOn("zoom") ? box : WHOLE);
  requestAnimationFrame((nextMs) => draw(nextMs, nowMs));
}

for (const button of document.querySelectorAll("[aria-keyshortcuts]")) {
  button.title = `Key: ${button.ariaKeyShortcuts}`;
  button.onpointerup = () => button.blur(); // or Space would press it again
  if (button.ariaPressed) button.onclick = () => (button.ariaPressed = !isOn(button.id));
}
addEventListener("keydown", (event) => {
  const isForFocused = event.key === " " && event.target.matches("button");
  if (isForFocused || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = event.key === " " ? "Space" : event.key.toUpperCase();
  const button = [...document.querySelectorAll("button")].find(
    (each) => each.ariaKeyShortcuts === name && each.offsetParent,
  );
  if (button) event.preventDefault();
  button?.click();
});
byId("zoom").ariaPressed = !matchMedia("(prefers-reduced-motion)").matches;

follow("ws/status", { onMessage: showStatus, onLost: () => (showMark({}), showLink(OFFLINE)) });
followSignal();
requestAnimationFrame(draw);
