// Why a player acted: its beliefs beside the truth, each action's Q-value, and the advice that applied.

// The row of decision `index`, in an array that has as many columns as there are `names`.
const rowOf = (array, index, names, each = 1) => array.subarray(index * names.length * each, (index + 1) * names.length * each);

// Values to as many places as it takes for those that differ to read differently.
function formatApart(values) {
  const written = (digits) => values.map((value) => (Number.isNaN(value) ? "" : value.toFixed(digits)));
  let digits = Math.max(...values.map(Math.abs)) < 10 ? 3 : 1;
  while (digits < 15 && new Set(written(digits).map(Number)).size < new Set(values).size) digits++;
  return written(digits);
}

// By the rule's verdict on the chosen action: for it, against it, or silent on it.
const VERDICTS = { 1: "followed", [-1]: "not followed", 0: "other action" };
const verdictOn = (all, index, rule) => rowOf(all.verdicts, rule, all.actionNames)[all.action[index]];
const rulesHeld = (all, index) => (index < 0 ? [] : [...all.ruleLabels.keys()].filter((rule) => all.held[index * all.ruleLabels.length + rule]));

class DecisionPanel {
  constructor(root, game) {
    Object.assign(this, { root, game, all: game.decisions, index: null, opened: new Set() });
    root.querySelector(".state").addEventListener("toggle", () => this.#tables());
  }

  // Shows the episode's latest decision up to this frame. Of two in one frame, that is the later unless `wanted`.
  show(frame, wanted) {
    const { all, root } = this;
    let index = all.frame[wanted] === frame ? wanted : lastUpTo(all.frame, frame);
    if (all.frame[index] < this.game.episodeAt(frame)?.first) index = -1;
    const ago = frame - all.frame[index];
    root.querySelector(".ago").textContent = index < 0 ? "" : ago ? `${(ago / CYCLES_A_SECOND).toFixed(1)} s ago` : "this frame";
    if (index === this.index) return;
    this.index = index;
    this.objects = index < 0 ? [] : this.#beliefs();
    const who = this.game.nameOf(all.side * TEAM_SIZE + all.actor[index] - 1);
    const choice = [`${who} ${all.explored[index] ? "explored" : "chose"} `, element("code", "", all.actionNames[all.action[index]])];
    root.querySelector(".choice").replaceChildren(...(index < 0 ? ["No decision yet"] : choice));
    this.#qValues();
    this.#advice();
    this.#tables();
  }

  // A ring where the player believed each thing to be, tied to where it was, and an arrow for a pass or a shot.
  draw(pitch, alpha) {
    const { all, objects } = this;
    for (const { name, believed, truth, side } of objects) {
      if (!believed) continue;
      const ring = name === "ball" ? 0.42 * pitch.radius + 3 : pitch.radius + 4.5, colour = TEAM_COLOURS[side] ?? "#fff";
      if (truth && distance(believed, truth) * pitch.scale > ring) pitch.line([believed, truth], { stroke: colour, width: 1, alpha: 0.7 * alpha });
      pitch.disc(believed, ring, { stroke: colour, dash: [3.5, 3], alpha });
      if (name !== "ball") pitch.label(believed, name, { colour, up: ring + 8, alpha });
    }
    const aim = all.actionNames[all.action[this.index]].match(/\((.*)\)/)?.[1];
    const target = objects.find(({ name }) => name === aim)?.believed ?? all.places[aim];
    if (target) pitch.arrow(objects[1].believed, target, { stroke: "#fff", width: 2, dash: [7, 5], alpha: 0.9 * alpha, gap: pitch.radius + 6 });
  }

  // A player often cannot read shirts, so a belief's truth is the nearest player of that team whom no nearer belief has.
  #beliefs() {
    const { all, game, index } = this, frame = all.frame[index];
    const places = rowOf(all.believed, index, all.objectNames, 2), ages = rowOf(all.age, index, all.objectNames);
    const objects = all.objectNames.map((name, i) => ({
      name,
      age: ages[i],
      side: i === 0 ? null : i === 1 ? all.side : /^[ak]\d/.test(name) ? all.learningSide : 1 - all.learningSide,
      believed: Number.isNaN(places[2 * i]) ? null : [places[2 * i], places[2 * i + 1]],
    }));
    objects[0].truth = game.ballAt(frame);
    const actor = all.side * TEAM_SIZE + all.actor[index] - 1, pairs = [], taken = new Set();
    for (const object of objects.filter(({ believed }) => believed)) {
      game.slots.forEach((slot, player) => {
        const fits = sideOf(slot) === object.side && (slot === actor) === (object === objects[1]) && game.has("present", player, frame);
        if (fits) pairs.push({ object, slot, truth: game.playerAt(player, frame) });
      });
    }
    pairs.sort((a, b) => distance(a.object.believed, a.truth) - distance(b.object.believed, b.truth));
    for (const { object, slot, truth } of pairs) {
      if (object.truth || taken.has(slot)) continue;
      Object.assign(object, { slot, truth });
      taken.add(slot);
    }
    return objects;
  }

  #qValues() {
    const { all, index } = this;
    const q = index < 0 ? all.actionNames.map(() => NaN) : [...rowOf(all.q, index, all.actionNames)];
    const low = Math.min(...q), high = Math.max(...q), texts = formatApart(q);
    const rows = all.actionNames.map((name, action) => {
      const row = element("li", action === all.action[index] ? "chosen" : "", element("code", "", name), element("span", "", texts[action]));
      row.style.setProperty("--share", `${high > low ? 4 + (96 * (q[action] - low)) / (high - low) : 0}%`);
      return row;
    });
    this.root.querySelector(".q").replaceChildren(...rows);
    this.root.querySelector(".q-note").textContent = index < 0 ? ""
      : Number.isNaN(low) ? "No Q-values were recorded"
      : low === high ? "Q all equal: a random choice" : "Q-values; bars are relative";
  }

  #advice() {
    const { all, index } = this, list = this.root.querySelector(".advice");
    if (!list) return;
    const q = index < 0 ? [] : rowOf(all.q, index, all.actionNames), hasQ = Math.max(...q) > Math.min(...q);
    const rows = rulesHeld(all, index).map((rule) => {
      const label = all.ruleLabels[rule], verdict = verdictOn(all, index, rule);
      const summary = element("summary", "", element("span", `verdict verdict${verdict}`, VERDICTS[verdict]));
      if (hasQ) summary.append(element("span", "quiet", rowOf(all.obeyed, index, all.ruleLabels)[rule] ? "Q agrees" : "Q disagrees"));
      summary.append(label);
      const details = element("details", "", summary, element("pre", "", all.ruleTexts[rule]));
      Object.assign(details, { title: label, open: this.opened.has(rule) });
      // On the click itself: in play, the row may be gone before its "toggle" event comes.
      summary.addEventListener("click", () => {
        this.opened[details.open ? "delete" : "add"](rule);
        list.classList.toggle("tall", this.opened.size > 0);
      });
      return element("li", "", details);
    });
    list.replaceChildren(...(rows.length ? rows : [element("li", "quiet", index < 0 ? "" : "No rule applied")]));
  }

  #tables() {
    const { all, index, root } = this;
    if (!root.querySelector(".state").open) return;
    const row = (...cells) => element("tr", "", ...cells.map((cell) => element("td", "", cell)));
    const point = (place) => place?.map((value) => value.toFixed(1)).join(", ") ?? "";
    root.querySelector(".beliefs").replaceChildren(...this.objects.map(({ name, believed, truth, age }) =>
      believed ? row(name, point(believed), point(truth), truth ? distance(believed, truth).toFixed(2) : "", age) : row(name, "never seen", "", "", "")));
    const features = index < 0 ? [] : [...rowOf(all.features, index, all.featureNames)];
    root.querySelector(".features").replaceChildren(...features.map((value, i) => row(all.featureNames[i], value.toFixed(1))));
  }
}
