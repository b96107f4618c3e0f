// Routing, refreshing and the theme.

const [view, trouble, themeButton] = ["view", "trouble", "theme"].map((id) => document.getElementById(id));
let latestRefresh = 0;
let timer;

function linkParts() {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

async function refresh() {
  clearTimeout(timer);
  const [own, began] = [++latestRefresh, performance.now()];
  const [section = "nodes", ...rest] = linkParts();
  const navigation = tabs("", Object.keys(sections).map((name) => [capitalised(name), route(name), name === section]));
  patchChildren(document.getElementById("sections"), [...navigation.childNodes]);
  document.title = ["troupe", section, rest[0]].filter(Boolean).join(" · ");

  let content, problem;
  try {
    content = await (section === "explain" ? explainView : Object.hasOwn(sections, section) ? sections[section] : nodesView)(...rest);
  } catch (failure) {
    if (failure.status === 404) content = h("div", { class: "card padded" }, capitalised(failure.message));
    else problem = `This view is out of date: ${failure.status ? failure.message : "the dashboard does not answer"}.`;
    if (!failure.status && !(failure instanceof TypeError)) console.error(failure);
  }
  if (own !== latestRefresh) return;
  trouble.hidden = !problem;
  if (trouble.textContent !== (problem ?? "")) trouble.textContent = problem ?? "";
  if (content) patchChildren(view, [h("div", { "data-key": `${section} ${rest[0]}` }, content)]);
  // A view that is costly for the cluster is asked for less often.
  if (!document.hidden) timer = setTimeout(refresh, Math.max(1000, 4 * (performance.now() - began)));
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = theme === "dark" ? "Light" : "Dark";
  themeButton.setAttribute("aria-label", `Use the ${themeButton.textContent.toLowerCase()} theme`);
}

themeButton.onclick = () => {
  setTheme(localStorage.theme = themeButton.textContent.toLowerCase());
  refresh();
};
setTheme(localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
const actions = {
  more: () => { choices.rowsMax *= 2; },
  zoomIn: () => { choices.zoom = currentZoom() * 1.4; },
  zoomOut: () => { choices.zoom = currentZoom() / 1.4; },
  fit: () => { choices.zoom = 0; },
};
view.addEventListener("click", ({ target }) => {
  if (!target.dataset.action) return;
  actions[target.dataset.action]();
  document.querySelector(".drawing img")?.style.setProperty("width", zoomedWidth());
  refresh();
});
addEventListener("hashchange", async () => {
  Object.assign(choices, firstChoices);
  await refresh();
  // The link that was followed may be gone, and the keyboard would start from the top.
  if (document.activeElement === document.body) view.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", refresh);
refresh();
