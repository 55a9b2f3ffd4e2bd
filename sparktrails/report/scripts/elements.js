// Text enters the page only as text nodes and attribute values, so nothing in a journal can become markup.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el("p.notice", {id: "a", onclick}, "text", child)`. The attributes may be left out. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else if (value != null && value !== false) node.setAttribute(key, value);
  }
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children);
}

function fill(target, ...children) {
  const node = typeof target === "string" ? byId(target) : target;
  node.replaceChildren(...present(children));
  return node;
}

const answer = (...children) => el("p.answer", children);
const caption = (...children) => el("p.caption", children);
const notice = (...children) => el("p.notice", children);
const badge = (kind, text) => el(`span.badge.${kind}`, text);
const factList = (facts) => el("dl.facts", Object.entries(facts).map(([name, value]) => el("div", el("dt", name), el("dd", value))));

// What the reader has opened or closed stays so when a view is drawn again.
const unfolded = new Map();

function folded(title, open, ...children) {
  const onclick = ({ currentTarget }) => void unfolded.set(title, !currentTarget.parentNode.open);
  return el("details", { open: unfolded.get(title) ?? open }, el("summary", { id: `fold.${title}`, onclick }, title), children);
}

const checkbox = (id, label, checked, onchange) => el("label", el("input", { id, type: "checkbox", checked, onchange }), " ", label);
const options = (choices, value) => choices.map(([own, text]) => el("option", { value: own, selected: own === value }, text));
const toggled = (set, item) => (set.has(item) ? d3.difference(set, [item]) : d3.union(set, [item]));

/** The report shows one view at a time, from the top. A review has several on one page. */
function reveal(id) {
  byId(id).focus({ preventScroll: true });
  if (report.month) byId(id).scrollIntoView({ block: "start" });
  else scrollTo(0, 0);
}

/** Whatever has `data-tip` shows it under the pointer, or with the keyboard's focus. */
function watchTooltips() {
  const tooltip = byId("tooltip");
  const show = ({ target }) => {
    const owner = target.closest?.("[data-tip]");
    tooltip.hidden = !owner;
    if (!owner) return;
    tooltip.textContent = owner.dataset.tip;
    const box = owner.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const left = Math.min(box.left + box.width / 2 - width / 2, document.documentElement.clientWidth - width - 4);
    tooltip.style.left = `${Math.max(left, 4) + scrollX}px`;
    tooltip.style.top = `${(box.top > height + 70 ? box.top - height - 6 : box.bottom + 6) + scrollY}px`;
  };
  addEventListener("pointerover", show);
  addEventListener("focusin", show);
  addEventListener("keydown", ({ key }) => (tooltip.hidden ||= key === "Escape"));
}
