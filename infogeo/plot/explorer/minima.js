// Stationary points of the derived free energies G_n. The tests compare them with infogeo.solve.

const range = (low, high, count) => Array.from({ length: count }, (_, k) => low + ((high - low) * k) / (count - 1));
const gap = (a, b) => Math.max(...a.map((x, k) => Math.abs(x - b[k])));
const EDGE = 1 - 1e-12;
const JUMP = 0.2; // A mean that moves further in a very short step has left its branch.

// The Hessian's two curvatures, the lowest first, each with its direction.
function principal([, , , a, b, c]) {
  const angle = Math.atan2(2 * b, a - c) / 2;
  const radius = Math.hypot((a - c) / 2, b);
  return [
    [(a + c) / 2 - radius, [-Math.sin(angle), Math.cos(angle)]],
    [(a + c) / 2 + radius, [Math.cos(angle), Math.sin(angle)]],
  ];
}

// Newton's method in short steps. If `downhill`, it leaves saddles, and otherwise it finds them too.
function stationary(order, theta, start, downhill) {
  let m = start;
  for (let count = 0; count < 200; count++) {
    const local = freeEnergy[order](...m, ...theta);
    const curvatures = principal(local);
    const stable = curvatures[0][0] > -1e-9;
    if (Math.hypot(local[1], local[2]) < 1e-9 && (stable || !downhill)) return { m, logZ: -local[0], stable };
    let step = [0, 0];
    for (const [curvature, v] of curvatures) {
      const slope = v[0] * local[1] + v[1] * local[2];
      let length = -slope / (Math.abs(curvature) < 1e-12 ? 1e-12 : curvature);
      if (downhill && curvature < -1e-9) length = slope > 0 ? -0.02 : 0.02;
      step = step.map((x, k) => x + length * v[k]);
    }
    const room = step.map((x, k) => Math.min(0.05, (1 - Math.sign(x) * m[k]) / 2) / Math.abs(x));
    m = m.map((x, k) => x + Math.min(1, ...room) * step[k]);
    if (!m.every((x) => Math.abs(x) < EDGE)) return null;
  }
  return null;
}

// Carry a minimum from one coupling to the next. The result is null if its branch ends between them.
function carry(order, fields, from, to, minimum, depth = 0) {
  const next = minimum && stationary(order, [...fields, to], minimum.m, true);
  if (!minimum || (next && gap(next.m, minimum.m) < JUMP / 2)) return next;
  if (depth === 4) return next && gap(next.m, minimum.m) < JUMP ? next : null;
  const middle = (from + to) / 2;
  return carry(order, fields, middle, to, carry(order, fields, from, middle, minimum, depth + 1), depth + 1);
}

// The minimum that is connected to weak coupling, at each of a list of couplings that starts at 0.
function branch(order, fields, couplings) {
  let minimum = stationary(order, [...fields, 0], fromTheta(...fields, 0).slice(0, 2), true);
  return couplings.map((J, k) => (minimum = k ? carry(order, fields, couplings[k - 1], J, minimum) : minimum));
}

// Every stationary point of naive mean field, from the largest ln Z down.
function naivePoints(theta) {
  const found = [];
  for (const x of [-0.99, 0, 0.99])
    for (const y of [-0.99, 0, 0.99]) keep(stationary(1, theta, [x, y], false));
  // Between two minima lies a saddle, which may be very near one of them.
  const [first, second] = found.filter((point) => point.stable);
  for (const t of second && found.length < 3 ? range(0.05, 0.95, 10) : [])
    keep(stationary(1, theta, first.m.map((x, k) => x + t * (second.m[k] - x)), false));
  return found.sort((a, b) => b.logZ - a.logZ);

  function keep(point) {
    if (point && found.every((old) => gap(old.m, point.m) > 5e-3)) found.push(point);
  }
}

function exactPoint(theta) {
  const [m0, m1, , logZ] = fromTheta(...theta);
  return { m: [m0, m1], logZ, stable: true };
}
