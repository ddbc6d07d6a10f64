// A game as page.py packed it, and what the rest of the viewer asks of it.

const ARRAYS = { u1: Uint8Array, u2: Uint16Array, i1: Int8Array, i2: Int16Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };
const TEAM_SIZE = 11, CYCLES_A_SECOND = 10;
const TURN = 2 * Math.PI;
// Further than anything runs or rolls in a cycle, in metres: it was put there.
const JUMP = 4;

function unpack(key, value) {
  if (value?.base64 === undefined) return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[value.kind](bytes.buffer);
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const sideOf = (slot) => (slot < TEAM_SIZE ? 0 : 1);
const shirtOf = (slot) => (slot % TEAM_SIZE) + 1;

// In a sorted list, the index of the last value that is at most `value`, or -1.
function lastUpTo(sorted, value) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// Strings among the children become text nodes, so nothing from a log is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Players are indexes into `slots`. A `when` is a frame's index, or a fraction of the way to the next frame.
class Game {
  constructor(json) {
    Object.assign(this, JSON.parse(json, unpack));
    this.last = this.time.length - 1;
    this.events = this.events.map(([frame, kind, side, slot, outcome, other]) => ({ frame, kind, side, slot, outcome, other }));
    this.episodes = this.episodes.map(([first, last, ending, result], index) => ({ first, last, ending, result, index }));
    this.starts = this.episodes.map((episode) => episode.first);
  }

  ballAt(when) {
    return this.#place(this.ball, 1, 0, when);
  }

  playerAt(player, when) {
    return this.#place(this.pos, this.slots.length, player, when);
  }

  of(name, player, frame) {
    return this[name][frame * this.slots.length + player];
  }

  has(bit, player, frame) {
    return (this.of("state", player, frame) & this.bits[bit]) !== 0;
  }

  // The last episode that has begun, if any.
  episodeAt(frame) {
    return this.episodes[lastUpTo(this.starts, frame)];
  }

  nameOf(slot) {
    return `${this.teams[sideOf(slot)]} ${shirtOf(slot)}`;
  }

  #place(array, width, column, when) {
    const at = (frame) => [array[2 * (frame * width + column)] / 100, array[2 * (frame * width + column) + 1] / 100];
    const from = at(Math.floor(when)), to = at(Math.ceil(when));
    const share = distance(from, to) > JUMP ? 0 : when % 1;
    return [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])];
  }
}
