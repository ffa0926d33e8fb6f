// Draws 17 COCO joints into SVG groups, in the pixels of the model's camera.

import { addShape, set } from "./dom.js";

const SIDES = ["left", "right"];
const LIMBS = { "shoulder elbow": 1, "elbow wrist": 0.8, "hip knee": 1.25, "knee ankle": 1 }; // and their widths
const TRUNK = ["left_shoulder", "right_shoulder", "right_hip", "left_hip"];

// Returns a function of the keypoints, any of which may be null, and the width of a limb.
export function createSkeleton(group, jointNames) {
  const trunk = addShape(group, "polygon", { class: "trunk" });
  const head = addShape(group, "circle", { class: "head" });
  const limbs = SIDES.flatMap((side) =>
    Object.entries(LIMBS).map(([joints, width]) => ({
      ends: joints.split(" ").map((joint) => `${side}_${joint}`),
      width,
      line: addShape(group, "line", { class: side }),
    })),
  );
  const dots = jointNames.map((name) => addShape(group, "circle", { class: `joint ${kindOf(name)}` }));
  const letters = SIDES.map((side) =>
    Object.assign(addShape(group, "text", { class: side }), { textContent: side[0] }),
  );

  return (keypoints, unit) => {
    const at = (name) => keypoints[jointNames.indexOf(name)];
    // A part is hidden unless all of its joints are known.
    const place = (shape, names, attributes) => {
      const points = names.map(at);
      set(shape, points.every(Boolean) ? { display: "inline", ...attributes(...points) } : { display: "none" });
    };
    place(trunk, TRUNK, (...corners) => ({ points: corners.join(" "), "stroke-width": unit * 0.45 }));
    place(head, ["left_ear", "right_ear"], ([x1, y1], [x2, y2]) => {
      return { cx: (x1 + x2) / 2, cy: (y1 + y2) / 2, r: unit * 1.65, "stroke-width": unit * 0.45 };
    });
    for (const { ends, width, line } of limbs) {
      place(line, ends, ([x1, y1], [x2, y2]) => ({ x1, y1, x2, y2, "stroke-width": unit * width }));
    }
    jointNames.forEach((name, joint) => {
      place(dots[joint], [name], ([cx, cy]) => ({ cx, cy, r: unit * (/ear|nose/.test(name) ? 0.08 : 0.24) }));
    });
    SIDES.forEach((side, index) => {
      place(letters[index], [`${side}_ankle`], ([x, y]) => ({ x, y: y + unit * 2.2, "font-size": unit * 1.5 }));
    });
  };
}

// One circle for each joint. The face's would only repeat the nose's.
export function createRegions(group, jointNames) {
  const shown = jointNames.flatMap((name, joint) => (/eye|ear/.test(name) ? [] : [joint]));
  const circles = shown.map((joint) => addShape(group, "circle", { class: kindOf(jointNames[joint]) }));
  return (keypoints, radii) =>
    shown.forEach((joint, index) =>
      set(circles[index], { cx: keypoints[joint][0], cy: keypoints[joint][1], r: radii[joint] }),
    );
}

// Steadier than any one bone, which shrinks as the person turns or bends.
export function limbWidth(keypoints, jointNames) {
  const at = (name) => keypoints[jointNames.indexOf(name)];
  const chains = SIDES.flatMap((side) =>
    ["shoulder hip", ...Object.keys(LIMBS)].map((pair) => pair.split(" ").map((joint) => at(`${side}_${joint}`))),
  );
  const lengths = chains
    .filter(([from, to]) => from && to)
    .map(([from, to]) => Math.hypot(from[0] - to[0], from[1] - to[1]));
  return (0.14 * lengths.reduce((sum, length) => sum + length, 0)) / Math.max(lengths.length, 1);
}

const isFace = (name) => /nose|eye|ear/.test(name);
const kindOf = (name) => (isFace(name) ? "face" : name.split("_")[0]);
