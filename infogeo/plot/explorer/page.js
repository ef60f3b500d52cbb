// The controls, and what each tab shows.

const byId = (id) => document.getElementById(id);
const number = (id) => +byId(id).value;
const chosen = (name) => document.querySelector(`[name=${name}]:checked`).value;
const view = { ...settings.view };
const COUPLING_STEP = +byId("J").step;
let trial = [number("m0"), number("m1")]; // Kept apart from the sliders, which would round it.
let sweep = {};

// Every method's solutions at each coupling of one sign. They change only with the fields.
function sweepFor(fields, sign) {
  const key = `${fields} ${sign}`;
  if (sweep.key === key) return sweep;
  const couplings = range(0, sign * REACH, Math.round(REACH / COUPLING_STEP) + 1);
  const columns = (order) =>
    order > 1
      ? branch(order, fields, couplings).map((point) => (point ? [point] : []))
      : couplings.map((J) => (order ? naivePoints([...fields, J]) : [exactPoint([...fields, J])]));
  return (sweep = { key, couplings, methods: METHODS.map((method) => ({ method, columns: columns(method.order) })) });
}

function solutionsAt([h0, h1, J]) {
  const { methods } = sweepFor([h0, h1], J < 0 ? -1 : 1);
  return methods.map(({ method, columns }) => ({ method, points: columns[Math.round(Math.abs(J) / COUPLING_STEP)] }));
}

function manifold(chart, q, size, others) {
  const scene = new Scene(chart, view, size);
  for (const w of others) scene.leafF(w, colours.F, 0.06);
  scene.leafF(0, colours.F0, 0.15);
  scene.leafF(q.theta[2], colours.F);
  for (const m of settings.backgroundMeans) scene.leafA(m, 1.2, 0.5);
  scene.leafA(q.eta.slice(0, 2), 3.5);
  for (const m of [...settings.backgroundMeans, q.eta.slice(0, 2)]) scene.crossings(m, q.theta[2]);
  scene.mark(q, "q");
  return scene.svg();
}

const triple = (values) => `(${values.map((x) => shown(x, 3)).join(", ")})`;

const TABS = {
  manifold(q) {
    byId("whole").innerHTML = manifold("eta", q, 165, byId("more").checked ? [-1, -0.5, 0.5, 1] : []);
  },

  coordinates(q) {
    for (const chart of Object.keys(LIMITS)) {
      byId(`${chart}-scene`).innerHTML = manifold(chart, q, 120, []);
      byId(`${chart}-value`).textContent = triple(q[chart]);
    }
  },

  pythagoras(q) {
    const J = q.theta[2];
    const [p0, p] = [atMixed(...trial, 0), atMixed(...trial, J)];
    const down = range(J, 0, 31).map((w) => atMixed(...trial, w));
    const across = eGeodesic(p, q);
    const scene = new Scene(chosen("chart"), view, 165);
    scene.leafF(0, colours.F0, 0.15);
    scene.leafF(J, colours.F, 0.15);
    scene.leafA(trial, 1.2, 0.7);
    scene.curve(down, colours.A, 5);
    scene.curve(across, colours.F, 5);
    scene.curve(eGeodesic(p0, q), "#222", 1.8, 'stroke-dasharray="6 6"');
    scene.rightAngle(down, across);
    scene.mark(p0, "p_0", [-18, 14]);
    scene.mark(p, "p", [-15, -14]);
    scene.mark(q, "q");
    byId("triangle").innerHTML = scene.svg();
    const sides = { total: [p0, q], "along-a": [p0, p], "along-f": [p, q] };
    const scale = Math.max(1, divergence(...p0.theta, ...q.theta)[0]);
    for (const [name, [from, to]] of Object.entries(sides)) {
      const [value] = divergence(...from.theta, ...to.theta);
      byId(name).textContent = shown(value, 4);
      byId(`${name}-bar`).style.width = `${(100 * Math.max(value, 0)) / scale}%`;
    }
  },

  splitting(q, found) {
    const visible = ({ method }) => method.order < 3 || byId("higher").checked;
    byId("landscape").innerHTML = landscape(+chosen("energy"), q.theta, found.filter(visible));
    const curves = { ...sweep, methods: sweep.methods.filter(visible) };
    byId("branches").innerHTML = splitting(curves, q.theta[2], found.filter(visible));
  },
};

function table(found) {
  const rows = [found.at(-1), ...found.slice(0, -1)].flatMap(({ method, points }) => {
    const name = `<th><svg viewBox="-12 -12 24 24">${marker([0, 0], method)}</svg>${method.name}</th>`;
    const cells = points.filter((point) => point.stable).map(({ m, logZ }) => [...m, logZ].map((x) => `<td>${shown(x, 3)}</td>`).join(""));
    return (cells.length ? cells : ['<td colspan="3">its branch has ended</td>']).map(
      (row) => `<tr data-order="${method.order}">${name}${row}</tr>`);
  });
  return rows.join("");
}

function draw() {
  const q = atTheta(number("h0"), number("h1"), number("J"));
  const found = solutionsAt(q.theta);
  const tab = chosen("tab");
  for (const id of ["h0", "h1", "J"]) byId(`${id}-value`).textContent = shown(number(id), 2);
  trial.forEach((m, k) => (byId(`m${k}-value`).textContent = shown(m, 2)));
  for (const name of Object.keys(TABS)) byId(name).hidden = name !== tab;
  byId("methods").innerHTML = table(found);
  TABS[tab](q, found);
}

for (const [name, colour] of Object.entries(colours)) document.documentElement.style.setProperty(`--${name}`, colour);

document.addEventListener("input", ({ target }) => {
  if (target.id === "m0" || target.id === "m1") trial[+target.id[1]] = +target.value;
  draw();
});

document.addEventListener("click", ({ target }) => {
  const { theta, means } = target.dataset;
  if (theta) theta.split(" ").forEach((value, k) => (byId(["h0", "h1", "J"][k]).value = value));
  if (means) {
    const found = solutionsAt(["h0", "h1", "J"].map(number));
    trial = [...found.find(({ method }) => method.order === +means).points[0].m];
    trial.forEach((m, k) => (byId(`m${k}`).value = m));
  }
  if (theta || means) draw();
});

for (const stage of document.querySelectorAll(".turns")) {
  let last;
  stage.onpointerdown = (event) => {
    stage.setPointerCapture(event.pointerId);
    last = event;
  };
  stage.onpointermove = (event) => {
    if (!stage.hasPointerCapture(event.pointerId)) return;
    view.azimuth -= (event.clientX - last.clientX) / 3;
    view.elevation = Math.max(-89, Math.min(89, view.elevation + (event.clientY - last.clientY) / 3));
    last = event;
    draw();
  };
  stage.ondblclick = () => {
    Object.assign(view, settings.view);
    draw();
  };
}

draw();
