// Draws 17 COCO joints into an SVG group, in the pixels of the model's camera.

const LIMBS = [["shoulder", "elbow"], ["elbow", "wrist"], ["shoulder", "hip"], ["hip", "knee"], ["knee", "ankle"]];
const TRUNK = ["left_shoulder", "right_shoulder", "right_hip", "left_hip"];

export function createSkeleton(group, jointNames, imageHeight) {
  const unit = imageHeight / 100;
  const add = (tag, attributes) => set(group.appendChild(document.createElementNS(group.namespaceURI, tag)), attributes);
  const bone = (from, to, side) => ({ from, to, line: add("line", { class: side, "stroke-width": unit }) });

  group.replaceChildren();
  const trunk = add("polygon", {});
  const head = add("circle", { class: "head", "stroke-width": unit / 2 });
  const bones = [
    bone("left_shoulder", "right_shoulder", ""),
    bone("left_hip", "right_hip", ""),
    ...["left", "right"].flatMap((side) => LIMBS.map(([from, to]) => bone(`${side}_${from}`, `${side}_${to}`, side))),
  ];
  const dots = jointNames.map((name) => {
    const isFace = /nose|eye|ear/.test(name);
    return add("circle", { class: `joint ${name.split("_")[0]}`, r: unit * (isFace ? 0.3 : 1) });
  });

  return (keypoints) => {
    const at = (name) => keypoints[jointNames.indexOf(name)];
    const distance = (from, to) => Math.hypot(at(from)[0] - at(to)[0], at(from)[1] - at(to)[1]);
    const [cx, cy] = [0, 1].map((axis) => (at("left_ear")[axis] + at("right_ear")[axis]) / 2);
    set(head, { cx, cy, r: 0.2 * distance("right_shoulder", "left_hip") });
    set(trunk, { points: TRUNK.map(at).join(" ") });
    for (const { from, to, line } of bones) {
      set(line, { x1: at(from)[0], y1: at(from)[1], x2: at(to)[0], y2: at(to)[1] });
    }
    dots.forEach((dot, joint) => set(dot, { cx: keypoints[joint][0], cy: keypoints[joint][1] }));
  };
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
