// Playing a game: the clock, the controls and the keys. Starts every viewer on the page.

// How long the end of an episode stays in view, and how long a belief takes to fade while playing, in cycles.
const REST = 10, FADE = 5;
// A jump to an event lands this many frames before it, unless the game is paused.
const RUN_UP = 10;
// For so many milliseconds after a jump, a step back counts from where it landed, however far play has run since.
const REPEAT = 1000;
// Play waits while one of these is pressed, so that a click acts on what was in view when it began.
const PRESSED = ":is(button, .scrub, .advice):active";

class Viewer {
  constructor(root) {
    const game = (this.game = new Game(root.querySelector("script").textContent));
    const find = (this.find = (name) => root.querySelector(`.${name}`));
    const moments = listMoments(game);
    this.stops = {
      episode: game.starts,
      event: moments.filter(({ kind }) => kind !== "episode").map(({ frame }) => frame),
    };
    this.panel = game.decisions && new DecisionPanel(find("why"), game);
    this.list = find("moments") && new MomentList(find("moments"), game, moments, (moment) => this.#toMoment(moment));
    Object.assign(this, { root, playing: false, rested: 0, landed: 0, sinceJump: REPEAT });
    this.when = (game.decisions?.frame ?? game.starts).find((frame) => frame >= game.opening) ?? game.opening;

    find("legend").append(...timelineKey(game));
    find("scrub").max = game.last;
    find("scrub").addEventListener("input", (event) => this.jump(event.target.valueAsNumber));
    for (const name of ["zoom", "show-beliefs"]) find(name)?.addEventListener("change", () => this.draw());
    for (const button of root.querySelectorAll("button")) button.addEventListener("click", () => this.press(button.dataset.key));
    find("pitch").addEventListener("click", () => this.press("k"));
    (find("maps") ? document : root).addEventListener("keydown", (event) => this.#onKey(event));
    root.addEventListener("pointerdown", () => (this.focusedByPointer = true));
    new ResizeObserver(() => (drawTimeline(find("strip"), game), this.draw())).observe(find("pitch"));
    if (find("maps")) startMaps(find("maps"), game);
  }

  // Returns whether the key means anything.
  press(key, shift = false) {
    const frame = Math.floor(this.when), stride = shift ? 10 : 1, speed = this.find("speed");
    const step = (to) => (this.play(false), this.jump(to));
    const next = (stops) => stops[lastUpTo(stops, frame) + 1] ?? frame;
    // While playing, the game in view and an event of the last second must not catch every step back.
    const justJumped = this.playing && this.sinceJump < REPEAT, from = justJumped ? this.landed : frame;
    const lastEvent = from - (this.playing && !justJumped ? CYCLES_A_SECOND * speed.value : 0);
    const lastGame = this.playing ? (this.game.episodeAt(from)?.first ?? from) : from;
    const previous = (stops, before) => stops[lastUpTo(stops, before - 1)] ?? stops[0] ?? frame;
    const shiftSpeed = (by) => (speed.selectedIndex = clamp(speed.selectedIndex + by, 0, speed.length - 1));
    const action = {
      " ": () => this.play(!this.playing),
      k: () => this.play(!this.playing),
      arrowleft: () => step(frame - stride),
      arrowright: () => step(frame + stride),
      home: () => this.jump(0),
      end: () => this.jump(this.game.last),
      "[": () => this.jump(previous(this.stops.event, lastEvent)),
      "]": () => this.jump(next(this.stops.event)),
      p: () => this.jump(previous(this.stops.episode, lastGame)),
      n: () => this.jump(next(this.stops.episode)),
      ",": () => this.#toDecision(-1),
      ".": () => this.#toDecision(1),
      "-": () => shiftSpeed(-1),
      "+": () => shiftSpeed(1),
      "=": () => shiftSpeed(1),
      z: () => this.find("zoom").click(),
      b: () => this.find("show-beliefs")?.click(),
    }[key.toLowerCase()];
    action?.();
    return Boolean(action);
  }

  play(playing) {
    this.playing = playing;
    this.find("play").setAttribute("aria-label", playing ? "Pause" : "Play");
    cancelAnimationFrame(this.request);
    this.seek(playing && this.when >= this.#end() ? (this.game.starts[0] ?? 0) : Math.floor(this.when));
    if (playing) this.request = requestAnimationFrame((now) => this.#tick(now, now));
  }

  // A seek that the user asked for, other than in the list.
  jump(frame) {
    this.#land(frame);
    this.list?.resume();
  }

  #land(frame) {
    this.seek(frame);
    Object.assign(this, { landed: this.when, sinceJump: 0 });
  }

  seek(frame) {
    this.when = clamp(frame, 0, this.game.last);
    this.rested = 0;
    this.draw();
  }

  draw() {
    const { game, when, panel, find } = this, frame = Math.floor(when);
    const pitch = new Pitch(find("pitch"), game, find("zoom").checked ? boxOfPlay(game, when) : WHOLE_PITCH);
    if (frame !== this.frame || !this.playing) this.#describe((this.frame = frame));
    pitch.play(when);
    if (panel?.index >= 0 && find("show-beliefs").checked) {
      const age = when - game.decisions.frame[panel.index], alpha = this.playing ? 1 - age / FADE : age === 0;
      if (alpha > 0) panel.draw(pitch, Number(alpha));
    }
  }

  #describe(frame) {
    const { game, find } = this, episode = game.episodeAt(frame), within = frame <= episode?.last;
    let status = `${game.score[2 * frame]}–${game.score[2 * frame + 1]} · ${game.modes[game.mode[frame]]}`;
    if (within) status = `game ${episode.index + 1} of ${game.episodes.length} · ${((frame - episode.first) / CYCLES_A_SECOND).toFixed(1)} s`;
    else if (game.episodes.length) status = "between games";
    find("status").textContent = status;
    find("clock").textContent = `cycle ${game.time[frame]}`;
    find("scrub").value = frame;
    find("scrub").setAttribute("aria-valuetext", `cycle ${game.time[frame]}`);
    find("banner").hidden = frame !== episode?.last;
    if (within) {
      find("banner").textContent = describeEnding(episode);
      find("banner").style.borderColor = endingColour(episode);
    }
    this.panel?.show(frame, this.decision);
    this.list?.follow(frame);
  }

  #end() {
    return this.game.episodes.at(-1)?.last ?? this.game.last;
  }

  // Rests on each episode's end, and leaves out the frames between episodes.
  #tick(now, before) {
    const game = this.game, episode = game.episodeAt(this.when);
    if (this.root.querySelector(PRESSED)) return void (this.request = requestAnimationFrame((later) => this.#tick(later, now)));
    const elapsed = Math.min(now - before, 200), cycles = (elapsed / 1000) * CYCLES_A_SECOND * this.find("speed").value;
    this.sinceJump += elapsed;
    if (game.episodes.length && !(this.when < episode?.last)) {
      this.rested += cycles;
      if (this.rested >= REST || this.when !== episode?.last) this.seek(game.starts[(episode?.index ?? -1) + 1] ?? this.when);
    } else {
      this.when = Math.min(this.when + cycles, episode?.last ?? game.last);
      this.draw();
    }
    if (this.when >= this.#end()) this.play(false);
    else this.request = requestAnimationFrame((later) => this.#tick(later, now));
  }

  // A game opens at its start, and play stops at a decision. An event's run-up stays within its game.
  #toMoment({ frame, kind, decision }) {
    this.decision = decision;
    if (kind === "decision") this.play(false);
    this.#land(this.playing ? Math.max(frame - RUN_UP, this.game.episodeAt(frame)?.first ?? 0) : frame);
  }

  #toDecision(way) {
    if (!this.panel) return;
    this.play(false);
    const frames = this.game.decisions.frame, shown = this.panel.index;
    const wanted = frames[shown] === this.when ? shown + way : lastUpTo(frames, this.when) + (way > 0);
    this.decision = clamp(wanted, 0, frames.length - 1);
    this.jump(frames[this.decision]);
  }

  #onKey(event) {
    // AltGr, which some keyboards need for brackets, is reported as Ctrl and Alt together.
    if (event.metaKey || event.ctrlKey !== event.altKey) return;
    // Space works a control that was reached by Tab. Every other key of ours is ours, even in a menu.
    if (event.key === "Tab") this.focusedByPointer = false;
    const isTheirs = event.key === " " && !this.focusedByPointer && event.target.matches("button, summary, [type=checkbox]");
    if (!isTheirs && this.press(event.key, event.shiftKey)) event.preventDefault();
  }
}

for (const root of document.querySelectorAll(".viewer")) new Viewer(root);
