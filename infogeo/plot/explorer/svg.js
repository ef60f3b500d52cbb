// SVG as text. Every string that reaches it is the page's own.

const colours = settings.colours;
const shown = (value, digits) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const trace = (points) => "M" + points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L");

function stroke(path, colour, width, extra = "") {
  return `<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}" ${extra}/>`;
}

const line = (points, ...look) => (points.length > 1 ? stroke(trace(points), ...look) : "");

function label([x, y], text, kind = "", extra = "") {
  const lowered = text.replace(/_(\d)/g, (_, digit) => "₀₁"[digit]);
  return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" class="${kind}" ${extra}>${lowered}</text>`;
}

// Methods differ in shape as well as in colour. The first are the largest, so that none hides another.
const METHODS = [
  { order: 1, name: "naive", colour: colours.naive, shape: "M-8-8H8V8H-8Z" },
  { order: 2, name: "TAP", colour: colours.tap, shape: "M0-11L10 7H-10Z" },
  { order: 3, name: "order 3", colour: colours.third, shape: "M0 10L9-6H-9Z" },
  { order: 4, name: "order 4", colour: colours.plefka, shape: "M0-8L8 0L0 8L-8 0Z" },
  { order: 6, name: "order 6", colour: colours.sixth, shape: "M-7 0L-3.5-6H3.5L7 0L3.5 6H-3.5Z" },
  { order: 0, name: "exact", colour: colours.exact, shape: "M-5 0A5 5 0 0 0 5 0A5 5 0 0 0-5 0Z" },
];

function marker([x, y], { colour, shape }, hollow = false) {
  const paint = hollow ? `fill="white" stroke="${colour}" stroke-width="2"` : `fill="${colour}" stroke="white"`;
  return `<path transform="translate(${x.toFixed(1)} ${y.toFixed(1)})" d="${shape}" ${paint}/>`;
}
