// One model's poses. A skeleton is shown only while they keep coming.

import { byId, set, write } from "./dom.js";
import { createRegions, createSkeleton, limbWidth } from "./skeleton.js";
import { follow, LOSSES } from "./stream.js";

const EASE_MS = 40; // fills in between poses on a faster screen
const GRID_CELLS = 16;
const NOTICES = {
  connecting: ["Connecting", ""],
  tracking: ["", ""],
  changed: ["The room has changed", ""],
  empty: ["Nobody here", "The model sees an empty room."],
  warming: ["Warming up", "A pose needs half a second of packets without a gap."],
  waiting: ["Waiting for the router", ""],
  stale: ["No poses", ""],
  ...LOSSES,
};

export class Stage {
  pose = { state: "connecting" };
  #eased = {};
  #limbWidth = 0;

  constructor(model, index, onPose) {
    this.element = byId("stages").appendChild(byId("stage").content.firstElementChild.cloneNode(true));
    const part = (name) => this.element.querySelector(name);
    Object.assign(this, { svg: part("svg"), canvas: part("canvas"), part, joints: model.joints });
    this.drawPose = createSkeleton(part(".skeleton"), model.joints);
    this.drawLabel = createSkeleton(part(".label"), model.joints);
    this.drawRegions = createRegions(part(".radii"), model.joints);
    this.stop = follow(`ws/poses?model=${index}`, {
      onMessage: (pose) => (this.#show(pose), onPose(pose)),
      onLost: (loss) => this.#show({ state: loss }),
    });
    this.#show(this.pose);
  }

  describe(model) {
    const [width, height] = (this.size = model.image_size);
    const adapted = model.adaptations ? "adapted" : "not adapted";
    if (this.part(".name").textContent !== model.name) this.part(".name").textContent = model.name;
    write(
      this.part(".about"),
      model.problem ?? `${model.network}, ${adapted}${model.simulated ? ", trained on simulated data" : ""}`,
    );
    write(this.part("details div"), `Adapt the model: \`${model.adapt_command}\``);
    const cell = width / GRID_CELLS;
    const columns = Array.from({ length: GRID_CELLS + 1 }, (_, index) => `M${index * cell} 0V${height}`);
    const rows = Array.from({ length: Math.floor(height / cell) + 1 }, (_, index) => `M0 ${index * cell}H${width}`);
    set(this.part(".grid"), { d: [...columns, ...rows].join("") });
    set(this.part(".picture"), { width, height });
  }

  // What is drawn, as shares of the picture.
  points(withLabel) {
    const { keypoints, label } = this.pose;
    const joints = [...(keypoints ?? []), ...((withLabel && label) || [])].filter(Boolean);
    return joints.map(([x, y]) => [x / this.size[0], y / this.size[1]]);
  }

  draw(elapsedMs, [left, top, right, bottom]) {
    const [width, height] = this.size;
    set(this.svg, { viewBox: [left * width, top * height, (right - left) * width, (bottom - top) * height].join(" ") });
    const share = 1 - Math.exp(-elapsedMs / EASE_MS);
    for (const name of ["keypoints", "radii", "label"])
      this.#eased[name] = towards(this.#eased[name], this.pose[name], share);
    const { keypoints, radii, label } = this.#eased;
    if (!keypoints && !label) return;
    this.#limbWidth = towards(this.#limbWidth || null, limbWidth(keypoints ?? label, this.joints), share / 8);
    if (keypoints) this.drawPose(keypoints, this.#limbWidth);
    if (keypoints && radii) this.drawRegions(keypoints, radii);
    if (label) this.drawLabel(label, this.#limbWidth);
  }

  #show(pose) {
    this.pose = pose;
    const state = pose.state === "stale" && !pose.source ? "waiting" : pose.state;
    const [title, advice] = NOTICES[pose.advice ? "changed" : state];
    this.element.dataset.state = state;
    this.element.toggleAttribute("data-changed", Boolean(pose.advice));
    this.element.toggleAttribute("data-labelled", Boolean(pose.label));
    write(this.part("h2"), title);
    write(this.part(".notice p"), pose.problem ?? pose.advice ?? advice);
  }
}

// Numbers, or nested lists of them. What appears or disappears does so at once.
function towards(from, to, share) {
  if (from == null || to == null) return to;
  return Array.isArray(to) ? to.map((each, index) => towards(from[index], each, share)) : from + (to - from) * share;
}
