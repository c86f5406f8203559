// Opens a post's images over the page. Without this file, each is a link to its full size.

const SWIPE_PX = 60;
const ICONS = document.querySelector(".icon use").getAttribute("href").split("#")[0];

const button = (name, label) =>
  `<button name="${name}" aria-label="${label}"><svg class="icon" aria-hidden="true"><use href="${ICONS}#${name}"/></svg></button>`;

function open(links, index) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  Object.assign(dialog, { className: "lightbox", ariaLabel: "Images" });
  const steps = `${button("previous", "Previous image")}<span></span>${button("next", "Next image")}`;
  dialog.innerHTML = `
    <header><a>Full size</a>${links.length > 1 ? steps : ""}${button("close", "Close")}</header>
    <figure><img alt=""><figcaption dir="auto" aria-live="polite"></figcaption></figure>`;
  const part = (selector) => dialog.querySelector(selector);

  function step(by) {
    index = (index + by + links.length) % links.length;
    // A new element, or the last image would stay under the new caption while this one loads.
    part("img").replaceWith(Object.assign(new Image(), { src: links[index].href, alt: "" }));
    part("a").href = links[index].href;
    part("figcaption").textContent = links[index].querySelector("img").alt;
    part("span")?.replaceChildren(`${index + 1} of ${links.length}`);
  }

  dialog.addEventListener("click", ({ target }) => {
    const by = { previous: -1, next: 1 }[target.closest("button")?.name];
    if (by) step(by);
    else if (!target.closest("a, span, figcaption")) dialog.close();
  });
  dialog.addEventListener("keydown", ({ key }) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by) step(by);
  });
  let touchedAt;
  dialog.addEventListener("touchstart", ({ touches }) => (touchedAt = touches.length === 1 ? touches[0].clientX : NaN));
  dialog.addEventListener("touchend", ({ changedTouches }) => {
    const moved = touchedAt - changedTouches[0].clientX;
    // A reader who has zoomed in is moving about the image.
    if (Math.abs(moved) > SWIPE_PX && visualViewport.scale <= 1) step(Math.sign(moved));
  });
  dialog.addEventListener("close", () => dialog.remove());

  step(0);
  part("[name=close]").autofocus = true;
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest(".pictures a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const links = [...link.parentNode.children];
  open(links, links.indexOf(link));
});
