export const byId = (id) => document.getElementById(id);

export const isOn = (option) => byId(option).ariaPressed === "true";

// A path that is quoted for the shell may hold a backtick itself.
const CODE = /`((?:"'"|'[^']*'|[^`'])*)`/;

// Only when it differs, or a screen reader would repeat it. `Backticks` become code, and all else stays text.
export function write(element, text) {
  if (element.dataset.text === text) return;
  element.dataset.text = text;
  element.replaceChildren(
    ...text.split(CODE).map((part, index) => (index % 2 ? asCode(part) : part)),
  );
}

// Each word is a box, so that no line ends inside an option such as --out.
function asCode(text) {
  const code = create("code");
  code.append(...text.split(/( )/).map((part) => (part === " " ? part : create("span", { textContent: part }))));
  return code;
}

export const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const addShape = (group, tag, attributes) =>
  set(group.appendChild(document.createElementNS(group.namespaceURI, tag)), attributes);

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
