// Search, and the map's labels, zoom and tooltips. Users' text is only ever set as textContent.
"use strict";
const INITIAL_TOPIC_COUNT = 12;
const MAX_ZOOM = 10;
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const getById = (id) => document.getElementById(id);
const foldText = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function createElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function showTooltip(event, ...children) {
  const tooltip = getById("tooltip");
  tooltip.replaceChildren(...children);
  tooltip.hidden = false;
  const fitsBelow = event.clientY + tooltip.offsetHeight + 24 < innerHeight;
  tooltip.style.left = "0";
  tooltip.style.left = `${clamp(event.clientX + 14, 6, innerWidth - tooltip.offsetWidth - 22)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? 16 : -tooltip.offsetHeight - 12)}px`;
}

function hideTooltip() {
  getById("tooltip").hidden = true;
}

// Search

// The page has the stems of its terms but no stemmer, so a query word matches a stem plus a suffix.
// English suffixes are listed, so that "card" does not match "car".
const SUFFIX = getById("search").dataset.language === "english"
  ? /^(e|e?s|\p{L}?(ed|ings?)|e?(ments?|li)|l?(at)?ions?|at(e|es|ed|ing)|als?)?$/u
  : /^\p{L}{0,4}$/u;
// Snowball turns a final y into i: "battery" and "batteries" both become "batteri".
const normalizeStem = (text) => text.replaceAll("y", "i");

function parseSearchField(element) {
  const stems = foldText(element.dataset.stems).split(" ").filter(Boolean).map(normalizeStem);
  return { element, text: foldText(element.textContent), stems };
}

function matchesWord(field, word) {
  const normalized = normalizeStem(word);
  return field.text.includes(word) || field.stems.some(
    (stem) => normalized.startsWith(stem) && SUFFIX.test(normalized.slice(stem.length)),
  );
}

// The topic list

// The explorer lists its topics by parent, and states their rank by size.
const topics = queryAll(".topic").sort((a, b) => (a.dataset.rank ?? 0) - (b.dataset.rank ?? 0)).map((row) => ({
  row,
  name: row.querySelector("h3").textContent,
  nameField: parseSearchField(row.querySelector("h3")),
  termFields: queryAll(".terms bdi", row).map(parseSearchField),
  region: document.querySelector(`#map [data-topic="${row.id.slice("topic-".length)}"]`),
}));
let isExpanded = "expanded" in getById("more").dataset || topics.length <= INITIAL_TOPIC_COUNT + 3;
let focusedTopic = null; // The topic on which the zoomed map is centred, until the user pans.
let redrawMap = () => {};

// Show the topics that match every query word, in any order, or else those that match the most.
function filterTopics() {
  const words = foldText(getById("search").value).split(/[\s,]+/).filter(Boolean);
  const matchCounts = topics.map(({ nameField, termFields }) => words.filter(
    (word) => [nameField, ...termFields].some((field) => matchesWord(field, word)),
  ).length);
  const requiredCount = Math.max(Math.min(1, words.length), ...matchCounts);
  topics.forEach((topic, rank) => {
    topic.matches = matchCounts[rank] === requiredCount;
    const isListed = isExpanded || words.length || rank < INITIAL_TOPIC_COUNT || topic.row.open;
    topic.row.hidden = !(topic.matches && isListed);
    topic.region?.classList.toggle("dimmed", !topic.matches);
    for (const field of topic.termFields) {
      field.element.classList.toggle("hit", words.some((word) => matchesWord(field, word)));
    }
  });
  const matches = topics.filter((topic) => topic.matches);
  const partial = matches.length && requiredCount < words.length ? ", partial match" : "";
  const status = `${matches.length} of ${topics.length} topics${partial}`;
  getById("match-count").textContent = words.length ? status : "";
  getById("more").hidden = isExpanded || words.length > 0;
  focusedTopic = words.length ? matches.find((topic) => topic.region) : null;
  redrawMap();
}

function revealTopic(topic) {
  if (!topic) return;
  const link = topic.row.querySelector("a.row"); // In the explorer, a topic has its own page.
  if (link) return location.assign(link.href);
  if (!topic.matches) getById("search").value = "";
  topic.row.open = true;
  filterTopics();
  focusedTopic = topic;
  redrawMap();
  topic.row.querySelector("summary").focus({ preventScroll: true });
  topic.row.scrollIntoView({ block: "nearest" });
}

function setUpList() {
  const findLinkedTopic = (hash) => topics.find((topic) => `#${topic.row.id}` === hash);
  getById("search").addEventListener("input", filterTopics);
  getById("more").addEventListener("click", () => {
    isExpanded = true;
    filterTopics();
    topics[INITIAL_TOPIC_COUNT].row.querySelector("summary").focus({ preventScroll: true });
  });
  for (const { row, region } of topics) {
    row.addEventListener("toggle", () => region?.classList.toggle("selected", row.open));
  }
  // This runs before the browser follows the link, which it cannot do to a hidden row.
  addEventListener("click", (event) => revealTopic(findLinkedTopic(event.target.closest("a")?.hash)));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") hideTooltip();
    if (event.key === "/" && event.target !== getById("search")) {
      event.preventDefault();
      getById("search").focus();
    }
  });
  filterTopics();
  revealTopic(findLinkedTopic(location.hash));
}

// The map

function drawLabels(viewport, svg) {
  const { x, y, width, height } = svg.viewBox.baseVal;
  const scale = svg.getScreenCTM().a;
  // Offsets are in map units, because printing resizes the map without running scripts.
  const formatOffset = (units) => `calc(50% + ${units} * min(100cqw / ${width}, 100cqh / ${height}))`;
  const labels = topics.filter((topic) => topic.region && topic.matches).flatMap((topic, rank) => {
    const { cx, cy, r } = topic.region.firstElementChild;
    const radius = r.baseVal.value * scale;
    if (radius < 13 && rank >= INITIAL_TOPIC_COUNT) return [];
    const lines = topic.name.split(/, | and | & |、/).slice(0, radius > 38 ? 3 : radius > 26 ? 2 : 1);
    const label = createElement("span", lines.join("\n"));
    label.style.left = formatOffset(cx.baseVal.value - x - width / 2);
    label.style.top = formatOffset(cy.baseVal.value - y - height / 2);
    label.style.fontSize = `${clamp(7 + radius / 11, 10, 17)}px`;
    return label;
  });
  viewport.querySelector(".map-labels").replaceChildren(...labels);
  // A label at the edge moves inwards. Of two that overlap, the larger topic's is kept.
  const bounds = viewport.getBoundingClientRect();
  const visibleBoxes = [];
  labels.map((label) => label.getBoundingClientRect()).forEach((original, index) => {
    const left = clamp(original.left, bounds.left + 2, bounds.right - original.width - 2);
    const top = clamp(original.top, bounds.top + 2, bounds.bottom - original.height - 2);
    const box = new DOMRect(left, top, original.width, original.height);
    const [shiftX, shiftY] = [left - original.left, top - original.top];
    const isOutside = Math.abs(shiftX) > box.width / 2 + 2 || Math.abs(shiftY) > box.height / 2 + 2;
    const overlapsBox = (other) => box.left < other.right && other.left < box.right
      && box.top < other.bottom && other.top < box.bottom;
    if (isOutside || visibleBoxes.some(overlapsBox)) {
      labels[index].remove();
    } else {
      labels[index].style.translate = `${shiftX}px ${shiftY}px`;
      visibleBoxes.push(box);
    }
  });
}

function setUpMap(viewport) {
  const svg = viewport.querySelector("svg");
  const dots = JSON.parse(getById("dots").textContent);
  const regions = queryAll("g", svg);
  const { x, y, width, height } = svg.viewBox.baseVal;
  const view = { x: x + width / 2, y: y + height / 2, zoom: 1 };
  const findTargetTopic = (event) => topics.find(({ region }) => region?.contains(event.target));
  let dragDistance = 0;

  redrawMap = () => {
    const [viewWidth, viewHeight] = [width / view.zoom, height / view.zoom];
    const circle = focusedTopic?.region?.firstElementChild;
    view.x = clamp(circle?.cx.baseVal.value ?? view.x, x + viewWidth / 2, x + width - viewWidth / 2);
    view.y = clamp(circle?.cy.baseVal.value ?? view.y, y + viewHeight / 2, y + height - viewHeight / 2);
    const viewBox = [view.x - viewWidth / 2, view.y - viewHeight / 2, viewWidth, viewHeight];
    svg.setAttribute("viewBox", viewBox.join(" "));
    svg.style.setProperty("--dot-scale", Math.sqrt(view.zoom * Math.min(1, viewport.clientWidth / 640)));
    viewport.classList.toggle("zoomed", view.zoom > 1);
    drawLabels(viewport, svg);
  };

  function panMap(deltaX, deltaY) {
    focusedTopic = null;
    view.x += deltaX / svg.getScreenCTM().a;
    view.y += deltaY / svg.getScreenCTM().a;
    redrawMap();
  }

  function showNearestDocument(event) {
    const topic = findTargetTopic(event);
    if (!topic) return hideTooltip();
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const getDistance = ([dotX, dotY]) => Math.hypot(dotX - point.x, dotY - point.y);
    const [, , id, text] = dots[regions.indexOf(topic.region)]
      .reduce((nearest, dot) => (getDistance(dot) < getDistance(nearest) ? dot : nearest));
    return showTooltip(event, createElement("b", topic.name), createElement("bdi", text), createElement("code", id));
  }

  for (const button of queryAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      view.zoom = clamp(Math.round(view.zoom * button.dataset.zoom * 100) / 100, 1, MAX_ZOOM);
      redrawMap();
    });
    button.addEventListener("keydown", (event) => {
      const deltas = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };
      if (view.zoom === 1 || !deltas[event.key]) return;
      event.preventDefault();
      panMap(...deltas[event.key]);
    });
  }
  svg.addEventListener("pointerdown", () => { dragDistance = 0; });
  svg.addEventListener("pointermove", (event) => {
    if (!event.buttons || view.zoom === 1) return showNearestDocument(event);
    dragDistance += Math.hypot(event.movementX, event.movementY);
    hideTooltip();
    return panMap(-event.movementX, -event.movementY);
  });
  svg.addEventListener("pointerleave", hideTooltip);
  svg.addEventListener("click", (event) => dragDistance < 5 && revealTopic(findTargetTopic(event)));
  redrawMap();
  new ResizeObserver(redrawMap).observe(viewport);
}

// The confusion matrix, whose cells may be too small to display their counts

function setUpMatrix(matrix) {
  matrix.addEventListener("pointermove", (event) => {
    const cell = event.target.closest("tbody td");
    if (!cell) return hideTooltip();
    const label = matrix.rows[0].cells[cell.cellIndex].textContent.trim();
    const count = cell.textContent.trim() || "0";
    const topicName = cell.parentElement.cells[0].textContent;
    return showTooltip(event, createElement("b", topicName), createElement("bdi", `${label}: ${count}`));
  });
  matrix.addEventListener("pointerleave", hideTooltip);
}

document.documentElement.classList.add("has-script");
addEventListener("scroll", hideTooltip, { passive: true });
setUpList();
queryAll(".map-viewport").forEach(setUpMap);
queryAll(".matrix").forEach(setUpMatrix);
