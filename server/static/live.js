// Follows /ws/poses. A skeleton is shown only while poses keep coming.

import { createSkeleton } from "./skeleton.js";

const SILENCE_MS = 2000;
const RETRY_MS = 1000;
const NOTICES = {
  tracking: ["", ""],
  empty: ["Nobody here", "The model sees an empty room."],
  warming: ["Warming up", "Packets are arriving. A pose needs half a second of them without a gap."],
  stale: ["No packets", "Check that both routers are on and that the receiver's cable is in."],
  offline: ["No connection to the server", "Check that adapose serve is running. This page keeps trying."],
};

const element = (id) => document.getElementById(id);

function show({ state, source, problem, advice: warning }) {
  const [title, advice] = NOTICES[state];
  const isFlowing = state !== "stale" && state !== "offline";
  // "Live" is a promise about this moment; the other two marks stay for as long as they are true.
  const mark = source === "live" && !isFlowing ? null : source;
  document.body.dataset.state = state;
  document.body.toggleAttribute("data-changed", Boolean(warning));
  element("source").dataset.source = mark ?? "";
  write("source", mark ?? "Not connected");
  write("notice-title", problem ? "No poses" : warning ? "The room has changed" : title);
  write("notice-advice", problem ?? warning ?? advice);
}

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text; // or a screen reader repeats it
}

async function loadModel() {
  const model = await (await fetch("api/model")).json();
  const [width, height] = model.image_size;
  element("stage").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const origin = model.simulated ? ", trained on simulated data" : "";
  write("model", `${model.network} network on ${model.csi_shape} CSI${origin}`);
  return createSkeleton(element("skeleton"), model.joints, height);
}

function follow(draw) {
  return new Promise((ended) => {
    const socket = new WebSocket(new URL("ws/poses", location.href.replace(/^http/, "ws")));
    const end = () => {
      clearTimeout(watchdog);
      socket.onclose = socket.onmessage = null;
      socket.close();
      ended();
    };
    let watchdog = setTimeout(end, SILENCE_MS);
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      const pose = JSON.parse(data);
      if (pose.keypoints) draw(pose.keypoints);
      show(pose);
    };
  });
}

for (;;) {
  await loadModel().then(follow, () => {}); // a failed request is what "offline" reports
  show({ state: "offline" });
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}
