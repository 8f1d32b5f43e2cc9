// Slides through a card's kept photos. A photo, its marks and its caption always change together.
"use strict";
document.querySelector("select[name=card]")?.addEventListener("change", ({ target }) => target.form.submit());
// Going back may show the page as the browser has kept it, without the name that was just given.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

if (document.getElementById("card")) {
  const byId = (id) => document.getElementById(id);
  const [figure, bars] = [byId("card"), byId("landings")];
  const [photo, slider] = [".stage img", "input"].map((one) => figure.querySelector(one));
  const buttons = figure.querySelectorAll("[data-step]");
  // Each step is a frame's ID, with how many insects landed in it.
  const { card, stamp, steps, moment: first } = JSON.parse(figure.querySelector("script").textContent);
  const followed = byId("followed") ? { catch: byId("followed").dataset.catch } : {};
  const spotOf = ({ spot }) => spot && { x: spot[0], y: spot[1], radius: spot[2] };
  const wanted = () => steps[slider.value][0];
  const fit = () => figure.style.setProperty("--aspect", photo.getAttribute("width") / photo.getAttribute("height"));
  // The slider may lie over the photo's lower part, and so hide an arrival.
  const uncover = () => photo.parentNode.scrollIntoView({ block: "nearest" });
  fit();
  if (followed.catch && !history.state) uncover();
  const view = markedPhoto(figure, card, {
    ringsNew: true,
    centreOn: spotOf(first),
    address: () => `?${new URLSearchParams({ frame: shown, ...followed })}`,
  });
  let shown = null;
  let isLoading = false;

  // Returns the step to which a button leads, or nothing at the end.
  function target({ dataset }) {
    const step = Number(dataset.step);
    for (let index = slider.valueAsNumber + step; steps[index]; index += step) {
      if (steps[index][1] || !("toArrival" in dataset)) return index;
    }
  }

  function show(moment) {
    shown = moment.frame;
    figure.classList.toggle("is-gone", !moment.picture);
    if (moment.picture) [photo.src, photo.width, photo.height] = [moment.picture, ...moment.size];
    fit();
    [byId("taken").textContent, byId("news").textContent] = [moment.title, moment.news ?? ""];
    slider.ariaValueText = moment.title;
    view.spot = spotOf(moment);
    view.show({ kinds: [], marks: [], ...moment });
    view.remember();
  }

  async function fetchMoment(frame) {
    const response = await fetch(`/history/moment/${frame}?${new URLSearchParams(followed)}`, { signal: patience(15000) });
    const moment = await response.json();
    if (moment.picture) await Object.assign(new Image(), { src: moment.picture }).decode();
    return moment;
  }

  // One request at a time, so that a quick drag on a slow link skips photos and queues none.
  async function follow() {
    for (const button of buttons) button.disabled = target(button) === undefined;
    if (isLoading || shown === wanted()) return;
    figure.classList.toggle("is-loading", (isLoading = true));
    uncover();
    const frame = wanted();
    show(await fetchMoment(frame).catch(() => ({ frame, title: "This photo could not be loaded.", news: "Slide away and back to try again." })));
    figure.classList.toggle("is-loading", (isLoading = false));
    follow();
  }

  function drawBars() {
    const [pen, most] = [penOf(bars), steps.reduce((high, [, landed]) => Math.max(high, landed), 1)];
    steps.forEach(([, landed], index) => {
      const height = landed && bars.clientHeight * (0.3 + (0.7 * landed) / most);
      pen.fillRect(((bars.clientWidth - 3) * index) / Math.max(1, steps.length - 1), bars.clientHeight - height, 3, height);
    });
  }

  slider.addEventListener("input", follow);
  for (const button of buttons) button.onclick = () => ((slider.value = target(button)), follow());
  new ResizeObserver(drawBars).observe(bars);
  show(first);
  follow();
  keepAsking(`/history/stamp?card=${card}`, 15000, (now) => (byId("newer").hidden = now.stamp === stamp));
}
