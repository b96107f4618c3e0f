// A lane for each worker, on a canvas. Times are in microseconds since the job started.

class Timeline {
  static laneHeight = 26;
  static axisHeight = 24;
  static arrowsMax = 30;  // Of more, only those of the selected call are drawn.
  static lanesMax = 400;

  constructor(job, data) {
    this.canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": "The timeline; what is selected is said below" });
    this.caption = h("p", { class: "soft", "aria-live": "polite" }, "Point at a call, or step through them with N and P.");
    this.element = h("div", { "data-key": `timeline ${job}` }, h("div", { class: "card" }, this.canvas), this.caption);
    this.element.data = data;
    this.element.adopt = (next) => this.show(next.data);
    this.listen();
    new ResizeObserver(() => this.show(this.data ?? data)).observe(this.element);
  }

  show(data) {
    this.data = data;
    this.slices = data.slices
      .map(([lane, name, start, queued, fetch, length, outcome, id]) =>
        ({ lane, ...data.names[name], start, queued, fetch, length, outcome, id }));
    this.byStart = [...this.slices].sort((a, b) => a.start - b.start);
    this.selected = this.selected && this.slices.find((each) => each.id === this.selected.id && each.start === this.selected.start);
    const first = this.slices.reduce((least, each) => Math.min(least, each.start - each.queued), Infinity);
    const last = this.slices.reduce((most, each) => Math.max(most, each.start + each.length), -Infinity);
    this.whole = { from: first, span: Math.max(last - first, 1) * 1.01 };
    this.draw();
  }

  get view() { return this.zoomed ?? this.whole; }
  get margin() { return this.canvas.clientWidth > 600 ? 170 : 68; }
  get scale() { return (this.canvas.clientWidth - this.margin) / this.view.span; }
  x(time) { return this.margin + (time - this.view.from) * this.scale; }
  y(lane) { return Timeline.axisHeight + lane * Timeline.laneHeight; }

  zoom(factor, atX = (this.margin + this.canvas.clientWidth) / 2) {
    const { from, span } = this.view;
    const fixed = from + (atX - this.margin) / this.scale;
    this.zoomed = span * factor >= this.whole.span || span * factor < 1
      ? factor > 1 ? null : this.zoomed
      : { from: fixed - (fixed - from) * factor, span: span * factor };
    this.draw();
  }

  pan(pixels) {
    this.zoomed = { ...this.view, from: this.view.from + pixels / this.scale };
    this.draw();
  }

  select(slice) {
    if (!slice || slice === this.selected) return;
    this.selected = slice;
    const time = (microseconds) => duration(microseconds / 1e6);
    this.caption.textContent = slice.kind === "span"
      ? `${slice.name}: a span of ${time(slice.length)}`
      : `${slice.name} (${slice.id}) ${slice.outcome}: queued ${time(slice.queued)}, ` +
        `${slice.fetch ? `fetched its arguments in ${time(slice.fetch)}, ` : ""}ran ${time(slice.length - slice.fetch)}`;
    this.draw();
  }

  listen() {
    const step = (by) => this.select(this.byStart.at((this.byStart.indexOf(this.selected) + by) % this.byStart.length));
    const keys = {
      "+": () => this.zoom(0.7), "=": () => this.zoom(0.7), "-": () => this.zoom(1 / 0.7), "0": () => this.zoom(Infinity),
      ArrowLeft: () => this.pan(-80), ArrowRight: () => this.pan(80), n: () => step(1), p: () => step(-1),
    };
    this.canvas.onkeydown = (event) => {
      const action = keys[event.key] ?? keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 400), event.offsetX);
    }, { passive: false });
    this.canvas.onpointermove = this.canvas.onpointerdown = ({ buttons, movementX, offsetX, offsetY }) => {
      if (buttons && movementX) return this.pan(-movementX);
      const lane = Math.floor((offsetY - Timeline.axisHeight) / Timeline.laneHeight);
      this.select(this.slices.findLast((each) =>
        each.lane === lane && this.x(each.start) - 2 <= offsetX && offsetX <= this.x(each.start + each.length) + 2));
    };
  }

  draw() {
    const lanes = this.data.lanes.slice(0, Timeline.lanesMax);
    const [width, height] = [this.canvas.clientWidth, this.y(lanes.length) + 4];
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    const theme = getComputedStyle(document.documentElement);
    const colours = new Map(["ink", "soft", "line", "card", "queue", "batch", "transfer", "run", "bad"]
      .map((name) => [name, theme.getPropertyValue(`--${name}`)]));
    const paint = (colour) => (pen.fillStyle = pen.strokeStyle = colours.get(colour));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";

    lanes.forEach((name, lane) => {
      paint("line");
      if (name) pen.fillRect(0, this.y(lane), width, 1);
      paint("soft");
      pen.fillText(this.margin > 100 ? name : name.replace(/.* (\w{3})\w*/, "$1"), 8, this.y(lane + 0.5));
    });
    pen.rect(this.margin, 0, width, height);
    pen.clip();
    this.drawAxis(pen, paint, height);
    for (const slice of this.slices) this.drawSlice(pen, paint, slice, width);
    this.drawArrows(pen, paint);
  }

  drawAxis(pen, paint, height) {
    const least = 90 / this.scale;
    const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    const [size, unit] = step >= 1e5 ? [1e6, "s"] : [1e3, "ms"];
    for (let time = Math.ceil(this.view.from / step) * step; time < this.view.from + this.view.span; time += step) {
      paint("line");
      pen.fillRect(this.x(time), 0, 1, height);
      paint("soft");
      pen.fillText(`${Number((time / size).toFixed(5))} ${unit}`, this.x(time) + 4, Timeline.axisHeight / 2);
    }
  }

  drawSlice(pen, paint, slice, width) {
    const [queued, left, right] = [slice.start - slice.queued, slice.start, slice.start + slice.length]
      .map((time) => Math.min(Math.max(this.x(time), this.margin - 5), width + 5));
    if (right < this.margin || queued > width) return;
    const [top, height] = slice.kind === "span" ? [this.y(slice.lane) + 16, 6] : [this.y(slice.lane) + 3, 19];
    const length = Math.max(right - left - 1, 1);
    paint("queue");
    pen.fillRect(queued, this.y(slice.lane) + 23, left - queued, 2);
    paint(slice.kind === "span" ? "batch" : { succeeded: "run", failed: "bad", cancelled: "soft", not_run: "soft" }[slice.outcome]);
    pen.fillRect(left, top, length, height);
    paint("transfer");
    if (slice.fetch) pen.fillRect(left, top, Math.max(Math.min(this.x(slice.start + slice.fetch) - left, length), 0), height);
    paint("ink");
    if (slice === this.selected) pen.strokeRect(left, top, length, height);
    if (slice.kind === "span" || length < 40) return;
    pen.fillStyle = "#fff";
    pen.fillText(slice.name.slice(0, Math.floor(length / 7.5) - 1), Math.max(left, this.margin) + 4, top + 8);
  }

  drawArrows(pen, paint) {
    const all = this.data.arrows.map((ends) => ends.map((place) => this.slices[place]));
    paint("ink");
    pen.globalAlpha = 0.55;
    for (const [from, to] of all.length <= Timeline.arrowsMax ? all : all.filter((ends) => ends.includes(this.selected))) {
      const [tipX, tipY] = [this.x(to.start), this.y(to.lane + 0.5)];
      const [tailX, tailY] = [this.x(from.start + from.length), this.y(from.lane + 0.5)];
      const angle = Math.atan2(tipY - tailY, tipX - tailX);
      pen.beginPath();
      pen.moveTo(tailX, tailY);
      pen.lineTo(tipX, tipY);
      for (const turn of [-0.4, 0.4]) {
        pen.moveTo(tipX, tipY);
        pen.lineTo(tipX - 7 * Math.cos(angle + turn), tipY - 7 * Math.sin(angle + turn));
      }
      pen.stroke();
    }
  }
}
