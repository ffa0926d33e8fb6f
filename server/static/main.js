// Follows the server's status, and keeps one stage for each of its models.

import { byId, isOn, write } from "./dom.js";
import { createFraming, WHOLE } from "./framing.js";
import { showLink } from "./link.js";
import { showFrame, showReplay } from "./replay.js";
import { followSignal } from "./signal.js";
import { Stage } from "./stage.js";
import { follow, LOSSES } from "./stream.js";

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
  write(byId("replay-notice"), (models.length && replay?.notice) || "");
}

function showLoss(loss) {
  showMark({});
  showLink({ problem: LOSSES[loss].join(". ") });
}

function followPose({ time, label }) {
  if (label) byId("label").hidden = false;
  if (!byId("video").hidden && isOn("video")) showFrame({ time, canvases: stages.map((stage) => stage.canvas) });
}

// "Live" is a promise about this moment; the other two marks stay for as long as they are true.
function showMark({ source, state }, replay) {
  const isCurrent = state === "flowing" && !stages.some((stage) => stage.pose.state in LOSSES);
  const mark = source === "live" && !isCurrent ? null : source;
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

// As aria-keyshortcuts writes it.
function keyName({ key, shiftKey }) {
  if (key.startsWith("Arrow")) return shiftKey ? `Shift+${key}` : key;
  return key === " " ? "Space" : key.toUpperCase();
}

for (const button of document.querySelectorAll("[aria-keyshortcuts]")) {
  button.title = `${button.ariaLabel ?? "Key"}: ${button.ariaKeyShortcuts}`;
  button.onpointerup = () => button.blur(); // or Space would press it again
  if (button.ariaPressed) button.onclick = () => (button.ariaPressed = !isOn(button.id));
}
addEventListener("keydown", (event) => {
  const isForFocused = event.key === " " && event.target.matches("button");
  if (isForFocused || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = keyName(event);
  const button = [...document.querySelectorAll("button")].find(
    (each) => each.ariaKeyShortcuts === name && each.offsetParent,
  );
  if (button) event.preventDefault();
  button?.click();
});
byId("zoom").ariaPressed = !matchMedia("(prefers-reduced-motion)").matches;

follow("ws/status", { onMessage: showStatus, onLost: showLoss });
followSignal();
requestAnimationFrame(draw);
