export const byId = (id) => document.getElementById(id);

export const isOn = (option) => byId(option).ariaPressed === "true";

// Only when it differs, or a screen reader would repeat it. `Backticks` become code, and all else stays text.
export function write(element, text) {
  if (element.dataset.text === text) return;
  element.dataset.text = text;
  element.replaceChildren(
    ...text.split("`").map((part, index) => (index % 2 ? create("code", { textContent: part }) : part)),
  );
}

export const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const addShape = (group, tag, attributes) =>
  set(group.appendChild(document.createElementNS(group.namespaceURI, tag)), attributes);

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
