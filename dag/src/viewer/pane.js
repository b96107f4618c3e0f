"use strict";

// Text from the graph reaches the page only through here, or inside an SVG that Graphviz escaped.
function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

/** Its own name, and those of all that it stands for. */
function namesOf(node) {
  return [node.name, ...node.repeats, ...node.members.map((call) => call.name), ...(node.origins ?? []).map((origin) => origin.name)];
}

/** One picture, which can be panned, zoomed, searched, and cut down to a root. */
class Pane {
  static marginPoints = 16;
  static scaleMax = 1.5;
  static dragPixelsMin = 4;

  constructor(title, picture, onSelect) {
    this.picture = picture;
    this.shapes = [];
    this.element = element("section", "", { className: "pane" });
    this.element.append(element("h2", title));
    if (picture.refusal) {
      this.element.append(element("p", picture.refusal));
      return;
    }
    const parsed = new DOMParser().parseFromString(picture.svg, "image/svg+xml").documentElement;
    this.svg = this.element.appendChild(document.adoptNode(parsed));
    this.home = this.svg.getAttribute("viewBox").split(" ").map(Number);
    for (const size of ["width", "height"]) this.svg.removeAttribute(size);
    this.arrows = [...this.svg.querySelectorAll(".edge")].map((shape) => ({ shape, ends: Pane.indexesOf(shape) }));
    for (const shape of this.svg.querySelectorAll(".node")) this.addShape(shape, onSelect);
    for (const tooltip of this.svg.querySelectorAll("title")) tooltip.remove();
    this.listenToPointer();
  }

  /** Graphviz titles a node `n3`, and an edge `n3->n5`. */
  static indexesOf(shape) {
    return shape.querySelector("title").textContent.match(/\d+/g).map(Number);
  }

  addShape(shape, onSelect) {
    const [index] = Pane.indexesOf(shape);
    const node = this.picture.nodes[index];
    this.shapes[index] = shape;
    shape.setAttribute("tabindex", "0");
    shape.setAttribute("role", "button");
    shape.setAttribute("aria-label", node.name);
    shape.addEventListener("click", () => this.wasDragged || onSelect(node, shape));
    shape.addEventListener("keydown", (event) => event.key === "Enter" && onSelect(node, shape));
  }

  listenToPointer() {
    let grip = null;
    this.svg.addEventListener("pointerdown", (event) => {
      grip = { at: this.pointAt(event.clientX, event.clientY), x: event.clientX, y: event.clientY };
      this.wasDragged = false;
    });
    this.svg.addEventListener("pointermove", (event) => {
      if (!grip || event.buttons === 0) return;
      this.wasDragged ||= Math.hypot(event.clientX - grip.x, event.clientY - grip.y) > Pane.dragPixelsMin;
      const now = this.pointAt(event.clientX, event.clientY);
      const [x, y, width, height] = this.view;
      if (this.wasDragged) this.show([x + grip.at.x - now.x, y + grip.at.y - now.y, width, height]);
    });
    this.svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-Math.sign(event.deltaY) * 0.15), this.pointAt(event.clientX, event.clientY));
    }, { passive: false });
  }

  pointAt(clientX, clientY) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  show(view) {
    this.view = view;
    this.isMoved = true;
    this.svg.setAttribute("viewBox", view.join(" "));
  }

  zoom(factor, centre) {
    if (!this.svg) return;
    const [x, y, width, height] = this.view;
    const fixed = centre ?? { x: x + width / 2, y: y + height / 2 };
    this.show([fixed.x - (fixed.x - x) / factor, fixed.y - (fixed.y - y) / factor, width / factor, height / factor]);
  }

  /** Brings the shapes into view, or without any the whole picture. */
  fit(shapes = this.rooted) {
    if (!this.svg) return;
    const [x, y, width, height] = shapes?.length ? this.boundsOf(shapes) : this.home;
    const wide = Math.max(width, this.svg.clientWidth / Pane.scaleMax);
    const high = Math.max(height, this.svg.clientHeight / Pane.scaleMax);
    this.show([x - (wide - width) / 2, y - (high - height) / 2, wide, high]);
    this.isMoved = Boolean(shapes?.length);
  }

  boundsOf(shapes) {
    const corners = shapes.map((shape) => shape.getBoundingClientRect())
      .flatMap((box) => [this.pointAt(box.left, box.top), this.pointAt(box.right, box.bottom)]);
    const [xs, ys] = [corners.map((corner) => corner.x), corners.map((corner) => corner.y)];
    const [left, top] = [Math.min(...xs) - Pane.marginPoints, Math.min(...ys) - Pane.marginPoints];
    return [left, top, Math.max(...xs) + Pane.marginPoints - left, Math.max(...ys) + Pane.marginPoints - top];
  }

  /** Hides what the node of that name does not depend on. With no name, or none such, it hides nothing. */
  setRoot(name) {
    if (!this.svg) return;
    const { nodes, edges } = this.picture;
    const exact = nodes.findIndex((node) => node.name === name);
    const root = exact >= 0 ? exact : nodes.findIndex((node) => namesOf(node).includes(name));
    const sources = nodes.map(() => []);
    for (const [from, to] of edges) sources[to].push(from);
    const reached = new Set(root < 0 ? nodes.keys() : [root]);
    for (const index of reached) sources[index].forEach((source) => reached.add(source));

    this.shapes.forEach((shape, index) => shape.classList.toggle("outside", !reached.has(index)));
    for (const { shape, ends } of this.arrows) shape.classList.toggle("outside", !reached.has(ends[1]));
    this.rooted = root < 0 ? null : [...this.svg.querySelectorAll(".node:not(.outside), .edge:not(.outside)")];
    this.fit();
  }

  /** Marks and returns the visible shapes whose nodes mention the text, each with a rank that is 0 for the best. */
  search(text) {
    const wanted = text.trim().toLowerCase();
    this.svg?.classList.toggle("searching", wanted !== "");
    return this.shapes.flatMap((shape, index) => {
      const node = this.picture.nodes[index];
      const names = [...namesOf(node), node.function].map((each) => each.toLowerCase());
      const rank = [names.includes(wanted), names.some((each) => each.includes(wanted)),
        [node.detail, node.source].some((each) => each.toLowerCase().includes(wanted))].indexOf(true);
      const isMatch = wanted !== "" && rank >= 0 && !shape.classList.contains("outside");
      return shape.classList.toggle("match", isMatch) ? [{ pane: this, shape, rank }] : [];
    });
  }
}
