// The page itself: its slides, its clock and its buttons.

const element = (id) => document.getElementById(id);
const dataIn = (script) => JSON.parse(script.textContent);

const RATES = [1, 0.5, 0.25, 2]; // that the button steps through
const LONGEST_STEP = 0.25; // s. After a longer wait, as in a hidden tab, it goes on where it was.
const MAX_PIXEL_RATIO = 2; // a finer one costs a phone more than it shows
const CAMERA_KEYS = /^(Arrow|Key[WASDQE]$)/; // with which the viewer moves it
const PATIENCE = 15000; // ms, before the page says that the browser may be unable to draw it

class Player {
  constructor(viewer, optics, slideScripts) {
    Object.assign(this, { viewer, optics, slideScripts });
    this.stage = null;
    this.rate = RATES[0];
    this.lastTick = 0;
    this.setUpViewer();
    this.listen();
    requestAnimationFrame((now) => this.tick(now));
  }

  setUpViewer() {
    const { scene, controls } = this.viewer;
    Object.assign(controls, { azimuthRotateSpeed: 0.7, polarRotateSpeed: 0.7, dollySpeed: 0.8 });
    Object.assign(controls, { dollyToCursor: true, draggingSmoothTime: 0.06, smoothTime: 0.2 });
    controls.addEventListener("control", () => this.setFree(true));
    scene.onBeforeRender = (renderer) => {
      if (!this.stage) return;
      this.stage.prepare(this.sample, renderer);
      document.body.classList.add("drawn");
    };
    const resizes = new ResizeObserver(() => {
      this.viewer.setPixelRatio(Math.min(devicePixelRatio, MAX_PIXEL_RATIO));
      this.refresh();
    });
    resizes.observe(this.viewer.canvas);
  }

  listen() {
    element("play").onclick = () => this.toggle();
    element("home").onclick = () => this.goHome();
    element("previous").onclick = () => this.step(-1);
    element("next").onclick = () => this.step(1);
    element("rate").onclick = () => this.changeRate();
    element("timeline").oninput = (event) => {
      this.setPlaying(false);
      this.goTo(event.target.valueAsNumber);
    };
    addEventListener("hashchange", () => this.showNamedSlide());
    const actions = {
      " ": () => this.toggle(),
      Home: () => this.goHome(),
      PageUp: () => this.step(-1),
      PageDown: () => this.step(1),
    };
    addEventListener("keydown", (event) => {
      if (element("about").open) return;
      if (CAMERA_KEYS.test(event.code) && event.target !== element("timeline")) this.setFree(true);
      const pressesButton = event.key === " " && event.target.matches("button:focus-visible");
      if (pressesButton || !Object.hasOwn(actions, event.key)) return;
      event.preventDefault();
      actions[event.key]();
    });
  }

  // Slides

  /** Show the slide whose number ends the address, as in lecture.html#3, or else the first. */
  showNamedSlide() {
    const index = Number(location.hash.slice(1)) - 1;
    this.show(this.slideScripts[index] ? index : 0);
  }

  step(direction) {
    const index = this.index + direction;
    if (!this.slideScripts[index]) return;
    this.show(index);
    history.replaceState(null, "", `#${index + 1}`);
  }

  async show(index) {
    this.index = index;
    const slide = dataIn(this.slideScripts[index]);
    const unpack = await openArrays(slide.arrays);
    if (index !== this.index) return; // another was asked for meanwhile
    this.stage?.close();
    this.stage = new Stage(this.viewer, this.optics, slide, unpack, element("lettering"));
    this.slide = slide;
    this.showWords(slide);
    element("timeline").max = slide.duration;
    this.setFree(false);
    this.setPlaying(slide.duration > 0 && !slide.is_paused);
    this.goTo(slide.is_map ? slide.duration : 0);
  }

  showWords(slide) {
    const count = this.slideScripts.length;
    for (const [name, colour] of Object.entries(slide.colours)) {
      document.documentElement.style.setProperty(`--${name}`, colour);
    }
    element("title").textContent = slide.title;
    element("caption").textContent = slide.caption;
    element("place").textContent = `${this.index + 1} / ${count}`;
    element("slides").hidden = count === 1;
    element("previous").disabled = this.index === 0;
    element("next").disabled = this.index === count - 1;
    document.body.classList.toggle("still", slide.duration === 0);
  }

  // Time

  tick(now) {
    const seconds = Math.min((now - this.lastTick) / 1000, LONGEST_STEP);
    this.lastTick = now;
    requestAnimationFrame((later) => this.tick(later));
    if (!this.isPlaying) return;
    const { duration, is_map: isMap } = this.slide;
    const time = this.time + this.rate * seconds;
    if (isMap && time >= duration) {
      this.setPlaying(false); // a map stays finished
      this.goTo(duration);
    } else {
      this.goTo(time % duration);
    }
  }

  goTo(time) {
    const { duration, samples, clock_decimals: decimals } = this.slide;
    const fraction = duration ? time / duration : 0;
    this.time = time;
    // The small addition keeps rounding from putting a sample's own time just before it.
    this.sample = Math.min(fraction * (samples - 1) + 1e-9, samples - 1);
    const simulated = this.slide.clock_origin + this.stage.clock.at(this.sample)[0];
    const number = decimals === null ? simulated.toExponential(2) : simulated.toFixed(decimals);
    element("clock").textContent = `${number} s`;
    element("timeline").value = time;
    element("timeline").style.setProperty("--played", `${100 * fraction}%`);
    this.refresh();
  }

  toggle() {
    if (!this.slide?.duration) return;
    if (this.time >= this.slide.duration) this.goTo(0);
    this.setPlaying(!this.isPlaying);
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    document.body.classList.toggle("playing", isPlaying);
    element("play").ariaLabel = isPlaying ? "Pause" : "Play";
  }

  changeRate() {
    this.rate = RATES[(RATES.indexOf(this.rate) + 1) % RATES.length];
    element("rate").textContent = `${this.rate}×`;
  }

  // The camera

  /** Say whether the reader has the camera. If not, it goes where the slide's own does. */
  setFree(isFree) {
    this.isFree = isFree;
    element("home").hidden = !isFree;
  }

  goHome() {
    this.setFree(false);
    this.glidesUntil = performance.now() + 5000 * this.viewer.controls.smoothTime;
    this.refresh();
  }

  refresh() {
    if (!this.stage) return;
    const glides = performance.now() < this.glidesUntil;
    if (!this.isFree) this.stage.lens.aim(this.sample, glides);
    this.viewer.requestFrame();
  }
}

element("show-about").onclick = () => element("about").showModal();
setTimeout(() => element("trouble").removeAttribute("hidden"), PATIENCE);
const slideScripts = [...document.querySelectorAll("script.slide")];
new Player(await openViewer(), dataIn(element("optics")), slideScripts).showNamedSlide();
