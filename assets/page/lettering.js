// Labels and keys. They are elements of the page that lie over the view, so text stays text.

function labelElement(item) {
  const element = document.createElement("span");
  element.classList.toggle("turned", !item.is_upright);
  element.classList.toggle("outlined", item.is_outlined);
  element.style.color = item.colour;
  element.style.fontSize = `calc(${item.points} * var(--point))`;
  return element;
}

function keyElement(item) {
  const element = document.createElement("img");
  element.src = item.image;
  element.alt = "The key to the colours";
  element.style.width = `calc(${item.points} * var(--key-point))`;
  return element;
}

/** Add a label or a key, at a point of the world or at two fractions of the picture. */
function addSprite(stage, item) {
  const track = new Track(item.track, stage.unpack);
  const element = item.image ? keyElement(item) : labelElement(item);
  element.dataset.ifCrowded = item.if_crowded;
  stage.lettering.append(element);
  return (sample) => {
    const [textNumber] = track.at(Math.floor(sample)) ?? [];
    const [, anchorX, anchorY, ...place] = track.at(sample) ?? [];
    const fractions = place.length === 3 ? stage.project(place) : place;
    element.hidden = !fractions?.length;
    if (element.hidden) return;
    if (!item.image) element.textContent = stage.slide.texts[textNumber];
    element.style.translate = `${-100 * anchorX}% ${100 * anchorY}%`;
    element.style.left = `${100 * fractions[0]}%`;
    element.style.bottom = `${100 * fractions[1]}%`;
  };
}

const CROWDING_ORDER = ["stay", "move", "hide"]; // in which labels get their places
const MOVES = [0, -1, 1]; // that a label may make, in its own heights downwards

/** Keep labels from printing over each other. Some may move up or down, and some may only hide. */
function uncrowd(lettering) {
  const labels = [...lettering.querySelectorAll("span:not([hidden])")];
  for (const label of labels) label.style.margin = 0;
  const view = lettering.getBoundingClientRect();
  const boxes = new Map(labels.map((label) => [label, label.getBoundingClientRect()]));
  const taken = [];
  const isClear = (box) => !taken.some((other) => overlap(box, other));
  for (const rule of CROWDING_ORDER) {
    for (const label of labels.filter((each) => each.dataset.ifCrowded === rule)) {
      const { x: ownX, y, width, height } = boxes.get(label);
      const x = ownX + shiftInto(view, boxes.get(label));
      const moves = rule === "move" ? MOVES : [0];
      const choices = moves.map((move) => new DOMRect(x, y + move * height, width, height));
      const box = rule === "stay" ? choices[0] : choices.find(isClear);
      label.hidden = !box;
      if (!box) continue;
      label.style.margin = `0 0 ${y - box.y}px ${x - ownX}px`;
      taken.push(box);
    }
  }
}

/** Give how far to move a box that only just crosses a side of the view, so that it can be read. */
function shiftInto(view, box) {
  const shift = Math.max(0, view.left - box.left) + Math.min(0, view.right - box.right);
  return Math.abs(shift) < box.width / 2 ? shift : 0;
}

function overlap(first, second) {
  const across = first.left < second.right - 1 && second.left < first.right - 1;
  return across && first.top < second.bottom - 1 && second.top < first.bottom - 1;
}
