// The two flat pictures: a free energy over the means, and the solutions against the coupling.

const SIDE = 330;

function axes(xs, ys, xName, yName) {
  const scale = (value, ticks) => (SIDE * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const place = (x, y) => [scale(x, xs), SIDE - scale(y, ys)];
  const parts = [
    `<rect width="${SIDE}" height="${SIDE}" fill="none" stroke="#70757d"/>`,
    ...xs.map((x) => label([scale(x, xs), SIDE + 18], shown(x, 1), "tick")),
    ...ys.map((y) => label([-24, SIDE - scale(y, ys)], shown(y, 1), "tick")),
    label([SIDE / 2, SIDE + 42], xName, "axis"),
    label([0, 0], yName, "axis", `transform="translate(-56 ${SIDE / 2}) rotate(-90)"`),
  ];
  const svg = () => `<svg viewBox="-72 -14 ${SIDE + 90} ${SIDE + 72}" role="img"
    aria-label="${yName} against ${xName}">${parts.join("")}</svg>`;
  return { place, parts, svg };
}

// Marching squares: the segments along which a grid of heights crosses a level.
function contour(side, heights, level) {
  const segments = [];
  for (let i = 1; i < side.length; i++)
    for (let j = 1; j < side.length; j++) {
      const cell = [[i - 1, j - 1], [i, j - 1], [i, j], [i - 1, j]];
      const crossings = [];
      cell.forEach(([a, b], k) => {
        const [c, d] = cell[(k + 1) % 4];
        const t = (level - heights[a][b]) / (heights[c][d] - heights[a][b]);
        if (t >= 0 && t < 1) crossings.push([side[a] + t * (side[c] - side[a]), side[b] + t * (side[d] - side[b])]);
      });
      while (crossings.length > 1) segments.push(crossings.splice(0, 2));
    }
  return segments;
}

function markers(found, where) {
  return found.flatMap(({ method, points }) => points.map((point) => marker(where(point.m), method, !point.stable)));
}

function landscape(order, theta, found) {
  const { place, parts, svg } = axes(range(-1, 1, 5), range(-1, 1, 5), "m_0", "m_1");
  const exact = (x, y) => fromMixed(x, y, theta[2]);
  const energy = order
    ? (x, y) => freeEnergy[order](x, y, ...theta)[0]
    : (x, y) => exact(x, y)[3] - theta[0] * x - theta[1] * y - theta[2] * exact(x, y)[2];
  const side = range(-1.5, 1.5, 71).map(Math.sin);
  const heights = side.map((x) => side.map((y) => energy(x, y)));
  const [low, high] = [Math.min, Math.max].map((pick) => pick(...heights.flat()));
  for (const t of range(0.04, 0.95, 14)) {
    const segments = contour(side, heights, low + (high - low) * t * t);
    const path = segments.map((ends) => trace(ends.map((m) => place(...m)))).join("");
    parts.push(stroke(path, "#39424e", 1.2, `opacity="${0.8 - 0.65 * t}"`));
  }
  parts.push(...markers(found, (m) => place(...m)));
  return svg();
}

function splitting(sweep, J, found) {
  const ticks = range(0, sweep.couplings.at(-1), 5).sort((a, b) => a - b);
  const { place, parts, svg } = axes(ticks, range(-1, 1, 5), "coupling J", "m_0");
  parts.push(line([place(J, -1), place(J, 1)], "#b4b9c0", 1.2));
  for (const { method, columns } of sweep.methods) {
    const curves = [];
    columns.forEach((points, k) => {
      const before = columns[k - 1] ?? [];
      for (const point of points) {
        const nearest = [...before].sort((a, b) => gap(a.m, point.m) - gap(b.m, point.m))[0];
        const joined = nearest && gap(nearest.m, point.m) < 0.3;
        const start = joined ? [place(sweep.couplings[k - 1], nearest.m[0])] : [];
        const open = joined && curves.find((curve) => curve.last === nearest && curve.stable === point.stable);
        const curve = open || curves[curves.push({ places: start, stable: point.stable }) - 1];
        curve.places.push(place(sweep.couplings[k], point.m[0]));
        curve.last = point;
      }
    });
    for (const { places, stable } of curves)
      parts.push(line(places, method.colour, method.order === 1 ? 3.2 : 2, stable ? "" : 'stroke-dasharray="3 7"'));
  }
  parts.push(...markers(found, (m) => place(J, m[0])));
  return svg();
}
