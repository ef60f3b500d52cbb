// The manifold in three dimensions. A distribution is held in all three coordinate systems at once.

const REACH = 2;
const LIMITS = { theta: [REACH, REACH, REACH], eta: [1, 1, 1], mixed: [1, 1, REACH] };

function atTheta(h0, h1, J) {
  const [m0, m1, product] = fromTheta(h0, h1, J);
  return { theta: [h0, h1, J], eta: [m0, m1, product], mixed: [m0, m1, J] };
}

function atMixed(m0, m1, J) {
  const [h0, h1, product] = fromMixed(m0, m1, J);
  return { theta: [h0, h1, J], eta: [m0, m1, product], mixed: [m0, m1, J] };
}

const eGeodesic = (p, q) => range(0, 1, 31).map((t) => atTheta(...p.theta.map((x, k) => x + t * (q.theta[k] - x))));

class Scene {
  constructor(chart, view, size) {
    const [turn, lift] = [view.azimuth, view.elevation].map((degrees) => (degrees * Math.PI) / 180);
    this.right = [Math.cos(turn), Math.sin(turn), 0];
    this.up = [-Math.sin(turn) * Math.sin(lift), Math.cos(turn) * Math.sin(lift), Math.cos(lift)];
    Object.assign(this, { chart, size, parts: [] });
    this.frame();
  }

  // A point of the unit box on the screen.
  flat(place) {
    const along = (axis) => axis.reduce((sum, x, k) => sum + x * place[k], 0);
    return [this.size * along(this.right), -this.size * along(this.up)];
  }

  unit = (p) => p[this.chart].map((x, k) => x / LIMITS[this.chart][k]);
  screen = (p) => this.flat(this.unit(p));

  // The box, with a scale along the lowest edge of each level axis and the leftmost upright one.
  frame() {
    for (const axis of [0, 1, 2]) {
      const edges = [[-1, -1], [-1, 1], [1, -1], [1, 1]].map((corner) => (t) =>
        this.flat([...corner.slice(0, axis), t, ...corner.slice(axis)]));
      for (const edge of edges) this.parts.push(line([edge(-1), edge(1)], "#d5d8dc", 1));
      const outwards = (edge) => (axis === 2 ? -edge(0)[0] : edge(0)[1]);
      const edge = edges.reduce((best, next) => (outwards(next) > outwards(best) ? next : best));
      const [a, b] = [edge(-1), edge(1)];
      const length = Math.hypot(b[0] - a[0], b[1] - a[1]);
      if (length < 50) continue;
      let normal = [(b[1] - a[1]) / length, (a[0] - b[0]) / length];
      if (normal[0] * edge(0)[0] + normal[1] * edge(0)[1] < 0) normal = normal.map((x) => -x);
      const beside = (t, distance) => edge(t).map((x, k) => x + distance * normal[k]);
      this.parts.push(line([a, b], "#70757d", 1.2));
      for (const t of [-1, 0, 1]) {
        this.parts.push(line([edge(t), beside(t, 5)], "#70757d", 1.2));
        this.parts.push(label(beside(t * (1 - 10 / length), 17), shown(t * LIMITS[this.chart][axis], 0), "tick"));
      }
      const name = settings.axes[this.chart][axis];
      const place = beside(0, 38);
      this.parts.push(label(place, name, "axis", name.length > 3 ? `transform="rotate(-90 ${place})"` : ""));
    }
    if (this.chart !== "eta") return;
    const corners = Object.entries(settings.corners);
    corners.forEach(([name, place], k) => {
      for (const [, other] of corners.slice(k + 1)) this.parts.push(line([place, other].map((x) => this.flat(x)), "#222", 1.2));
      const [x, y] = this.flat(place);
      this.parts.push(label(place[2] < 0 ? [x - 26, y - 16] : [x, y - 13], name, "corner"));
    });
  }

  leafF(w, colour, opacity = 0.2) {
    const side = range(-1, 1, 43);
    const at = (x, y) => (this.chart === "theta" ? atTheta(REACH * x, REACH * y, w) : atMixed(0.999 * x, 0.999 * y, w));
    const grid = side.map((x) => side.map((y) => this.screen(at(x, y))));
    // One path for each face of the surface leaves no seams, and shows a fold as a darker patch.
    const faces = ["", ""];
    for (let i = 1; i < side.length; i++)
      for (let j = 1; j < side.length; j++) {
        const [a, b, c, d] = [grid[i - 1][j - 1], grid[i][j - 1], grid[i][j], grid[i - 1][j]];
        faces[+((c[0] - a[0]) * (d[1] - b[1]) > (c[1] - a[1]) * (d[0] - b[0]))] += trace([a, b, c, d]) + "Z";
      }
    for (const face of faces) this.parts.push(`<path d="${face}" fill="${colour}" opacity="${opacity}"/>`);
    const mesh = range(0, 42, 7).map((k) => trace(grid[k]) + trace(grid.map((row) => row[k])));
    this.parts.push(stroke(mesh.join(""), colour, 0.9, `opacity="${2.6 * opacity}"`));
  }

  leafA(m, width, opacity = 1) {
    const reach = this.chart === "eta" ? 3 : REACH;
    const points = range(-reach, reach, 81).map((J) => atMixed(...m, J));
    const inside = points.filter((p) => this.unit(p).every((x) => Math.abs(x) <= 1));
    this.curve(inside, colours.A, width, `opacity="${opacity}"`);
  }

  // Dots where a line crosses the surfaces, which give the picture depth.
  crossings(m, J) {
    for (const [w, colour] of [[0, colours.F0], [J, colours.F]]) {
      const [x, y] = this.screen(atMixed(...m, w));
      this.parts.push(`<circle cx="${x.toFixed(1)}" cy="${y.toFixed(1)}" r="3.2" fill="${colour}" stroke="white"/>`);
    }
  }

  curve(points, ...look) {
    this.parts.push(line(points.map(this.screen), ...look));
  }

  mark(p, text, shift = [15, -14]) {
    const [x, y] = this.screen(p);
    this.parts.push(marker([x, y], METHODS.at(-1)), label([x + shift[0], y + shift[1]], text, "point"));
  }

  // The small square between two curves that start at one point. It is no longer than half of either.
  rightAngle(first, second) {
    const corner = this.unit(first[0]);
    const [a, b] = [first, second].map((curve) => {
      const side = this.unit(curve[1]).map((x, k) => x - corner[k]);
      return side.map((x) => x * Math.min(15, 0.13 / (Math.hypot(...side) || 1)));
    });
    const square = [[1, 0], [1, 1], [0, 1]].map(([s, t]) => this.flat(corner.map((x, k) => x + s * a[k] + t * b[k])));
    this.parts.push(line(square, "#222", 1.5));
  }

  svg() {
    const [wide, high] = [1.42 * this.size + 44, 1.42 * this.size + 44];
    return `<svg viewBox="${-wide} ${14 - high} ${2 * wide} ${2 * high}" role="img"
      aria-label="The manifold in ${settings.titles[this.chart]}">${this.parts.join("")}</svg>`;
  }
}
