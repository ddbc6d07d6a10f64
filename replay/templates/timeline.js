// The strip under the pitch, and the list of moments to jump to.

const ENDING_COLOURS = {
  scored: "#2e9e5b", "ball taken": "#d9644a", "ball out": "#e0a63c", "caught by the goalie": "#8d6fc4",
};
const endingColour = (episode) => ENDING_COLOURS[episode.ending] ?? "#98a2ab";
const TICK_HEIGHTS = { goal: 14, shot: 10, catch: 8, pass: 4 };

// Along the middle, episodes or else possession; the left team's events above, and the right team's below.
function drawTimeline(canvas, game) {
  const context = freshContext(canvas), middle = canvas.clientHeight / 2, margin = 5;
  const x = (frame) => margin + ((canvas.clientWidth - 2 * margin) * frame) / Math.max(game.last, 1);
  context.fillStyle = "#e3e7eb";
  context.fillRect(x(0), middle - 4, x(game.last) - x(0), 8);
  for (let first = 0, frame = 1; frame <= game.last && !game.episodes.length; frame++) {
    const side = game.possession[first];
    if (game.possession[frame] === side && frame < game.last) continue;
    context.fillStyle = TEAM_COLOURS[side] ?? "transparent";
    context.fillRect(x(first), middle - 4, x(frame) - x(first), 8);
    first = frame;
  }
  for (const episode of game.episodes) {
    context.fillStyle = endingColour(episode);
    context.fillRect(x(episode.first), middle - 4, Math.max(x(episode.last) - x(episode.first) - 0.5, 0.5), 8);
  }
  for (const { frame, kind, side } of game.events) {
    const height = TICK_HEIGHTS[kind] ?? 6, way = side === 1 ? 1 : -1;
    Object.assign(context, { fillStyle: DARK_TEAM_COLOURS[side] ?? DARK, globalAlpha: kind in TICK_HEIGHTS && kind !== "pass" ? 1 : 0.55 });
    context.fillRect(x(frame) - 0.6, middle + 5 * way, 1.2, height * way);
    if (kind === "goal") {
      context.beginPath();
      context.arc(x(frame), middle + (2 + height) * way, 3.5, 0, TURN);
      context.fill();
    }
  }
  context.globalAlpha = 1;
}

// The key to the colours and marks that this game's timeline has.
function timelineKey(game) {
  const entry = (shape, colour, text) => {
    const mark = element("i", shape);
    mark.style.background = colour;
    return element("span", "", mark, text);
  };
  const sides = [0, 1].filter((side) => game.events.some((event) => event.side === side));
  const scorers = sides.filter((side) => game.events.some((event) => event.side === side && event.kind === "goal"));
  const bands = game.episodes.length
    ? new Map(game.episodes.map((episode) => [episode.ending, endingColour(episode)]))
    : [0, 1].map((side) => [`${game.teams[side]} in possession`, TEAM_COLOURS[side]]);
  return [
    ...[...bands].map(([text, colour]) => entry("band", colour, text)),
    ...sides.map((side) => entry("tick", DARK_TEAM_COLOURS[side], `events of ${game.teams[side]}`)),
    ...scorers.map((side) => entry("dot", DARK_TEAM_COLOURS[side], "goal")),
  ];
}

const describeEnding = ({ ending, result }) => (result ? `${ending}, ${result}` : ending);

function describeEvent(game, { kind, side, slot, outcome, other }) {
  const who = slot >= 0 ? game.nameOf(slot) : (game.teams[side] ?? "");
  if (kind === "pass" && outcome === "complete") return `pass, ${who} to ${shirtOf(other)}`;
  return [kind, who, outcome].filter(Boolean).join(", ");
}

// Everything that has a frame, in order: { frame, kind, text }.
function listMoments(game) {
  return [
    ...game.episodes.map((episode) => ({ frame: episode.first, kind: "episode", text: `Game ${episode.index + 1}: ${describeEnding(episode)}` })),
    ...game.events.map((event) => ({ ...event, text: describeEvent(game, event) })),
    ...game.messages.map(([frame, text]) => ({ frame, kind: "message", text })),
  ].sort((a, b) => a.frame - b.frame);
}

// The decisions at which a rule held, as moments: at one rule, or at any if `rule` is undefined.
function listAdvised(game, rule) {
  const all = game.decisions;
  return [...all.frame].flatMap((frame, decision) => {
    const rules = rulesHeld(all, decision).filter((held) => held === (rule ?? held));
    const verdicts = rules.map((held) => VERDICTS[verdictOn(all, decision, held)] + (rule === undefined ? ` (${all.ruleLabels[held]})` : ""));
    return rules.length ? [{ frame, decision, kind: "decision", side: all.side, text: `${all.actionNames[all.action[decision]]}: ${verdicts.join(", ")}` }] : [];
  });
}

// The selection is the user's last jump. The row that play has reached is marked by a class, which moves nothing.
class MomentList {
  constructor(root, game, moments, jump) {
    const filter = root.querySelector(".filter"), choices = [() => moments];
    const offer = (name, value, count, choice) => count && (filter.add(new Option(`${name} (${count})`, value)), choices.push(choice));
    this.list = root.querySelector(".list");
    for (const kind of new Set(moments.map((moment) => moment.kind).sort())) {
      const ofKind = moments.filter((moment) => moment.kind === kind);
      offer(kind === "episode" ? "game" : kind, kind, ofKind.length, () => ofKind);
    }
    if (game.decisions) {
      const { ruleLabels, held } = game.decisions, counts = ruleLabels.map(() => 0), advised = listAdvised(game);
      held.forEach((flag, i) => (counts[i % counts.length] += flag));
      offer("any rule held", "rule", advised.length, () => advised);
      ruleLabels.forEach((label, rule) => offer(`${label} held`, `rule ${rule}`, counts[rule], () => listAdvised(game, rule)));
    }
    const fill = () => {
      this.shown = choices[filter.selectedIndex]();
      const options = new DocumentFragment();
      for (const { frame, kind, side, text } of this.shown) {
        const option = new Option(`${String(game.time[frame]).padStart(4, "\u2007")}\u2002 ${text}`);
        options.append(Object.assign(option, { className: `${kind} side-${side}`, title: text }));
      }
      if (!this.shown.length) options.append(Object.assign(new Option("No events were found."), { disabled: true }));
      this.list.replaceChildren(options);
      this.frames = this.shown.map((moment) => moment.frame);
      this.resume();
    };
    fill();
    filter.addEventListener("change", fill);
    const choose = () => {
      this.scrolledTo = this.list.scrollTop;
      if (this.list.selectedIndex >= 0) jump(this.shown[this.list.selectedIndex]);
    };
    this.list.addEventListener("change", choose);
    // The selected row may be chosen again. A click on the scroll bar chooses nothing.
    this.list.addEventListener("click", (event) => event.target !== this.list && choose());
  }

  // Keeps the present row in view, unless the user is pointing at the list or has scrolled it.
  follow(frame) {
    const list = this.list, row = list.options[lastUpTo(this.frames, (this.frame = frame))];
    if (row === this.row) return;
    this.row?.classList.remove("now");
    (this.row = row)?.classList.add("now");
    if (!list.matches(":hover") && list.scrollTop === this.scrolledTo) this.#scrollToRow();
  }

  // After a jump or a new filter: selects the present row, and follows play again.
  resume() {
    this.follow(this.frame);
    this.#scrollToRow();
    if (this.row) this.row.selected = true;
  }

  #scrollToRow() {
    const box = this.list.getBoundingClientRect(), { top, bottom } = (this.row ?? this.list.options[0]).getBoundingClientRect();
    this.list.scrollTop += Math.min(Math.floor(top - box.top), Math.max(0, Math.ceil(bottom - box.bottom)));
    this.scrolledTo = this.list.scrollTop;
  }
}
