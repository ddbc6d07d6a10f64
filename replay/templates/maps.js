// Pictures of a whole log: where the ball or the players were, and who passed to whom.

const HEAT_COLUMNS = 140, BLURS = 8;

const boxOfMaps = (game) => (game.region ? boxOfPlay(game, 0) : WHOLE_PITCH);
const playersOf = (game, side) => [...game.slots.keys()].filter((player) => sideOf(game.slots[player]) === side);

// Calls `visit` with a player's place in each frame of play. The ball is player -1.
function eachPlace(game, player, visit) {
  for (let frame = 0; frame <= game.last; frame++) {
    if (!game.playing[frame]) continue;
    if (player < 0) visit(game.ballAt(frame));
    else if (game.has("present", player, frame)) visit(game.playerAt(player, frame));
  }
}

function drawHeat(canvas, game, players) {
  const box = grow(boxOfMaps(game), 4), cell = (box[2] - box[0]) / HEAT_COLUMNS, rows = Math.ceil((box[3] - box[1]) / cell);
  let heat = new Float32Array(rows * HEAT_COLUMNS);
  for (const player of players) {
    eachPlace(game, player, ([x, y]) => {
      const column = Math.floor((x - box[0]) / cell), row = Math.floor((y - box[1]) / cell);
      // The outer columns stay empty, or the blur would carry their heat round to the other side.
      if (column >= BLURS && column < HEAT_COLUMNS - BLURS) heat[row * HEAT_COLUMNS + column]++;
    });
  }
  // Repeated means with the neighbours, across and down, come to a Gaussian blur two cells wide.
  for (let pass = 0; pass < 2 * BLURS; pass++) {
    const step = pass % 2 ? HEAT_COLUMNS : 1;
    heat = heat.map((value, i, all) => (2 * value + (all[i - step] ?? 0) + (all[i + step] ?? 0)) / 4);
  }
  const most = Math.max(...heat) || 1, image = new ImageData(HEAT_COLUMNS, rows);
  heat.forEach((value, i) => {
    const level = Math.sqrt(value / most);
    image.data.set([255 - 60 * level ** 3, 240 - 215 * level, 110 - 80 * level, 235 * Math.min(1, 2.6 * level)], 4 * i);
  });
  const layer = new OffscreenCanvas(HEAT_COLUMNS, rows), pitch = new Pitch(canvas, game, boxOfMaps(game));
  layer.getContext("2d").putImageData(image, 0, 0);
  pitch.context.drawImage(layer, ...pitch.rectangle([box[0], box[1], box[2], box[1] + rows * cell]));
}

// Moves places apart until there is room for an arrow between any two.
function spread(places, room) {
  for (let round = 0; round < 40; round++) {
    for (const a of places) {
      for (const b of places) {
        const apart = distance(a, b), push = (room - apart) / apart / 4;
        if (apart > 0 && apart < room) [a[0], a[1]] = [a[0] + push * (a[0] - b[0]), a[1] + push * (a[1] - b[1])];
      }
    }
  }
}

// Returns the pairs, the most frequent first.
function drawPasses(canvas, game, side) {
  const box = boxOfMaps(game), pitch = new Pitch(canvas, game, box), players = playersOf(game, side), places = new Map();
  players.forEach((player, i) => {
    // A task deals out its starting places afresh in each game, so everyone's mean place is the same.
    const angle = (TURN * i) / players.length - TURN / 4, ring = 0.33 * (box[3] - box[1]);
    let x = 0, y = 0, count = 0;
    if (game.region) [x, y, count] = [(box[0] + box[2]) / 2 + ring * Math.cos(angle), ring * Math.sin(angle), 1];
    else eachPlace(game, player, (place) => ([x, y, count] = [x + place[0], y + place[1], count + 1]));
    places.set(game.slots[player], count ? [x / count, y / count] : game.playerAt(player, game.last));
  });
  spread([...places.values()], 40 / pitch.scale);
  const counts = new Map();
  for (const { kind, outcome, slot, other } of game.events) {
    if (kind !== "pass" || outcome !== "complete" || !places.has(slot) || !places.has(other)) continue;
    const key = `${slot} ${other}`;
    counts.set(key, { slot, other, count: (counts.get(key)?.count ?? 0) + 1 });
  }
  const pairs = [...counts.values()].sort((a, b) => b.count - a.count);
  for (const { slot, other, count } of pairs) {
    const share = count / pairs[0].count, width = 1 + 4.5 * share;
    pitch.arrow(places.get(slot), places.get(other), { stroke: "#fff", width, alpha: 0.3 + 0.65 * share, gap: 13, shift: 1.5 + width });
  }
  for (const [slot, place] of places) pitch.shirt(place, slot, TEAM_COLOURS[side], 10);
  return pairs;
}

function startMaps(root, game) {
  const sides = [0, 1].filter((side) => playersOf(game, side).length);
  const start = (card, choices, draw) => {
    const select = card.querySelector("select"), canvas = card.querySelector("canvas");
    select.append(...choices.map(([name]) => new Option(name)));
    const redraw = () => draw(canvas, choices[select.selectedIndex]?.[1]);
    select.addEventListener("change", redraw);
    new ResizeObserver(redraw).observe(canvas);
  };
  const subjects = [
    ["the ball", [-1]],
    ...sides.map((side) => [game.teams[side], playersOf(game, side)]),
    ...game.slots.map((slot, player) => [game.nameOf(slot), [player]]),
  ];
  start(root.querySelector(".heat"), subjects, (canvas, players) => drawHeat(canvas, game, players));
  start(root.querySelector(".passes"), sides.map((side) => [game.teams[side], side]), (canvas, side) => {
    const pairs = drawPasses(canvas, game, side), total = pairs.reduce((sum, { count }) => sum + count, 0);
    const most = pairs.slice(0, 6).map(({ slot, other, count }) => `${shirtOf(slot)}\u00a0→\u00a0${shirtOf(other)}\u00a0(${count})`);
    root.querySelector(".pairs").textContent = total ? `${total} complete: ${most.join(", ")}${pairs.length > 6 ? ", …" : "."}` : "No complete passes.";
  });
}
