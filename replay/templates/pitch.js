// Drawing the pitch and what is on it, in metres. As on the server, x runs to the right and y downwards.

const LENGTH = 52.5, WIDTH = 34, GOAL = 7.01;
const WHOLE_PITCH = [-LENGTH - 4, -WIDTH - 4.5, LENGTH + 4, WIDTH + 4.5];
// Gold and blue stay apart for colour-blind eyes, and on grass. The darker pair is for white paper.
const TEAM_COLOURS = ["#ffd23f", "#62b6ff"], DARK_TEAM_COLOURS = ["#c98f00", "#1f6fb2"], GOALIE_COLOURS = ["#ff9f43", "#c9b6ff"];
const LINE_COLOUR = "#ffffffb0", DARK = "#10231a";

// A canvas whose pixels are the screen's. Returns its context, cleared and in CSS pixels.
function freshContext(canvas) {
  const ratio = window.devicePixelRatio;
  const width = Math.round(canvas.clientWidth * ratio), height = Math.round(canvas.clientHeight * ratio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return context;
}

// The box to show: a task's field, or in a match the surroundings of the ball over a few seconds.
function boxOfPlay(game, when) {
  if (game.region) return grow([...game.region.box.slice(0, 2), game.region.end, game.region.box[3]], game.region.hasGoal ? 2.5 : 1.5);
  const reach = 20, half = [30, 19.5];
  let x = 0, y = 0, total = 0;
  for (let frame = Math.ceil(when - reach); frame < when + reach; frame++) {
    const weight = 1 + Math.cos((Math.PI * (frame - when)) / reach), ball = game.ballAt(clamp(frame, 0, game.last));
    [x, y, total] = [x + weight * ball[0], y + weight * ball[1], total + weight];
  }
  const ball = game.ballAt(when);
  const [cx, cy] = [x / total, y / total].map((mean, i) =>
    clamp(clamp(mean, ball[i] - half[i] + 4, ball[i] + half[i] - 4), WHOLE_PITCH[i] + half[i], WHOLE_PITCH[i + 2] - half[i]));
  return [cx - half[0], cy - half[1], cx + half[0], cy + half[1]];
}

const grow = (box, by) => box.map((edge, i) => edge + (i < 2 ? -by : by));

class Pitch {
  // Clears the canvas and draws the ground, with `box` as large as fits.
  constructor(canvas, game, box) {
    this.game = game;
    this.context = freshContext(canvas);
    this.size = [canvas.clientWidth, canvas.clientHeight];
    this.scale = Math.max(0.01, Math.min(this.size[0] / (box[2] - box[0]), this.size[1] / (box[3] - box[1])));
    this.origin = [0, 1].map((i) => this.size[i] / 2 - (this.scale * (box[i] + box[i + 2])) / 2);
    this.radius = clamp(0.75 * this.scale, 7, 13);
    this.#ground();
  }

  pixel([x, y]) {
    return [this.origin[0] + x * this.scale, this.origin[1] + y * this.scale];
  }

  rectangle([left, top, right, bottom]) {
    return [...this.pixel([left, top]), (right - left) * this.scale, (bottom - top) * this.scale];
  }

  // Fills or strokes what `trace` draws.
  paint({ fill, stroke, width = 1.5, dash = [], alpha = 1 }, trace) {
    const context = this.context;
    context.beginPath();
    trace(context);
    Object.assign(context, { globalAlpha: alpha, fillStyle: fill, strokeStyle: stroke, lineWidth: width, lineJoin: "round" });
    context.setLineDash(dash);
    if (fill) context.fill("evenodd");
    if (stroke) context.stroke();
    context.globalAlpha = 1;
  }

  disc(place, pixels, style) {
    this.paint(style, (context) => context.arc(...this.pixel(place), pixels, 0, TURN));
  }

  line(places, style) {
    this.paint(style, (context) => places.forEach((place) => context.lineTo(...this.pixel(place))));
  }

  // From `gap` pixels after one place to as many before the other, and `shift` pixels to the side.
  arrow(from, to, { stroke, width, dash, alpha, gap, shift = 0 }) {
    const [a, b] = [this.pixel(from), this.pixel(to)], length = distance(a, b), head = 6 + width;
    if (length < 2 * gap + head) return;
    const [dx, dy] = [(b[0] - a[0]) / length, (b[1] - a[1]) / length];
    const at = (along, across = 0) => [a[0] + dx * along - dy * (across + shift), a[1] + dy * along + dx * (across + shift)];
    const tip = length - gap;
    this.paint({ stroke, width, dash, alpha }, (context) => [at(gap), at(tip - head)].forEach((p) => context.lineTo(...p)));
    this.paint({ fill: stroke, alpha }, (context) => [at(tip), at(tip - head, head / 2), at(tip - head, -head / 2)].forEach((p) => context.lineTo(...p)));
  }

  label(place, text, { colour = "#fff", size = 12, up = 0, halo = true, alpha = 1 } = {}) {
    const context = this.context, [x, y] = this.pixel(place);
    Object.assign(context, { font: `600 ${size}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
    Object.assign(context, { fillStyle: colour, strokeStyle: DARK, lineWidth: 3, globalAlpha: alpha });
    context.setLineDash([]);
    if (halo) context.strokeText(text, x, y - up + 0.5);
    context.fillText(text, x, y - up + 0.5);
    context.globalAlpha = 1;
  }

  shirt(place, slot, kit, radius = this.radius) {
    this.disc(place, radius, { fill: kit, stroke: DARK, width: 1.2 });
    this.label(place, shirtOf(slot), { colour: DARK, size: Math.round(radius * 1.15), halo: false });
  }

  // The players, and the ball with its last second or so.
  play(when) {
    const game = this.game, frame = Math.floor(when), radius = this.radius;
    const trail = [game.ballAt(when)];
    for (let past = frame; past >= Math.max(0, frame - 14) && distance(game.ballAt(past), trail.at(-1)) < JUMP; past--) {
      trail.push(game.ballAt(past));
      this.line(trail.slice(-2), { stroke: "#fff", width: 2.5, alpha: 0.6 * (1 - trail.length / 17) });
    }
    game.slots.forEach((slot, player) => {
      if (!game.has("present", player, frame)) return;
      const place = game.playerAt(player, when), [x, y] = this.pixel(place);
      const kit = (game.has("goalie", player, frame) ? GOALIE_COLOURS : TEAM_COLOURS)[sideOf(slot)];
      const [body, head, cone] = ["body", "head", "cone"].map((name) => (game.of(name, player, frame) * TURN) / 256);
      if (cone < 0.6 * TURN) {
        this.paint({ fill: kit, alpha: 0.14 }, (context) => (context.moveTo(x, y), context.arc(x, y, 3.2 * radius, head - cone / 2, head + cone / 2)));
      }
      this.paint({ fill: kit, stroke: DARK, width: 1.2 }, (context) => {
        for (const [angle, out] of [[-0.6, 1], [0, 1.55], [0.6, 1]]) context.lineTo(x + out * radius * Math.cos(body + angle), y + out * radius * Math.sin(body + angle));
      });
      this.shirt(place, slot, kit);
      if (game.has("kicked", player, frame) && !game.has("failed", player, frame)) this.disc(place, radius + 2, { stroke: "#fff", width: 2 });
      const stamina = game.of("stamina", player, frame) / 255;
      if (game.hasStamina && stamina < 0.75) {
        this.paint({ fill: DARK, alpha: 0.6 }, (context) => context.rect(x - radius, y + radius + 3, 2 * radius, 2.5));
        this.paint({ fill: stamina < 0.3 ? "#ff6b5e" : "#d9f2e2" }, (context) => context.rect(x - radius, y + radius + 3, 2 * radius * stamina, 2.5));
      }
    });
    this.disc(trail[0], Math.max(3.5, 0.42 * radius), { fill: "#fff", stroke: DARK });
  }

  #ground() {
    const region = this.game.region, everything = (context) => context.rect(0, 0, ...this.size);
    const box = (edges, style) => this.paint(style, (context) => context.rect(...this.rectangle(edges)));
    this.paint({ fill: "#27683f" }, everything);
    for (let stripe = -10; stripe < 10; stripe++) {
      box([stripe * 5.25, -WIDTH, (stripe + 1) * 5.25, WIDTH], { fill: stripe & 1 ? "#2f7d4b" : "#2c7646" });
    }
    // A task in midfield has nothing to do with the pitch's own lines.
    const lines = { stroke: LINE_COLOUR, alpha: region && !region.hasGoal ? 0.25 : 1 };
    box([-LENGTH, -WIDTH, LENGTH, WIDTH], lines);
    this.line([[0, -WIDTH], [0, WIDTH]], lines);
    this.disc([0, 0], 9.15 * this.scale, lines);
    for (const end of [-1, 1]) {
      box([end * LENGTH, -20.16, end * (LENGTH - 16.5), 20.16], lines);
      box([end * LENGTH, -9.16, end * (LENGTH - 5.5), 9.16], lines);
      box([end * LENGTH, -GOAL, end * (LENGTH + 2), GOAL], { ...lines, fill: "#ffffff38" });
      const spot = [end * (LENGTH - 11), 0], facing = end > 0 ? Math.PI : 0, half = Math.acos(5.5 / 9.15);
      this.disc(spot, 1.5, { ...lines, fill: LINE_COLOUR });
      this.paint(lines, (context) => context.arc(...this.pixel(spot), 9.15 * this.scale, facing - half, facing + half));
    }
    if (region) {
      const [left, top, right, bottom] = region.box;
      this.paint({ fill: DARK, alpha: 0.3 }, (context) => (everything(context), context.rect(...this.rectangle([left, top, region.end, bottom]))));
      if (region.end > right + 1) box([right, top, region.end, bottom], { fill: "#ffffff30" });
      box(region.box, { stroke: "#fff" });
    }
  }
}
