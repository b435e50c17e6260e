const WIDTH = 1200, MARGIN = 10, LETTER = 7.3;
const [search, details] = ["search", "details"].map((id) => document.getElementById(id));
const frames = Array.from(document.getElementById("frames").children, (group) => {
  const [title, rect, label] = group.children;
  const about = title.textContent;
  const [start, total] = ["data-start", "data-total"].map((key) => Number(group.getAttribute(key)));
  const name = about.slice(0, about.lastIndexOf(" ("));
  return { group, rect, label, about, name, start, end: start + total };
});

function zoom(focus) {
  const scale = (WIDTH - 2 * MARGIN) / (focus.end - focus.start);
  for (const { group, rect, label, name, start, end } of frames) {
    const left = Math.max(start, focus.start);
    const width = (Math.min(end, focus.end) - left) * scale;
    group.style.display = width > 0 ? "" : "none";
    if (!(width > 0)) continue;
    const x = MARGIN + (left - focus.start) * scale;
    const room = Math.floor((width - 4) / LETTER);
    rect.setAttribute("x", x);
    rect.setAttribute("width", width);
    label.setAttribute("x", x + 3);
    label.textContent = name.length <= room ? name : room < 3 ? "" : name.slice(0, room - 1) + "…";
  }
}

// Frames come before their callees, so a match inside another match is not counted again.
function find(text) {
  let found = 0, covered = 0;
  for (const { group, name, start, end } of frames.slice(1)) {
    const matches = text !== "" && name.toLowerCase().includes(text.toLowerCase());
    group.setAttribute("class", matches ? "found" : "");
    if (matches && end > covered) [found, covered] = [found + end - start, end];
  }
  search.textContent = text === "" ? "Search" : `${text}: ${((100 * found) / frames[0].end).toFixed(2)}%`;
}

for (const frame of frames) {
  frame.group.addEventListener("click", () => zoom(frame));
  frame.group.addEventListener("mouseenter", () => (details.textContent = frame.about));
}
search.addEventListener("click", () => find(prompt("Highlight names that contain") ?? ""));
document.addEventListener("keydown", (event) => event.key === "Escape" && zoom(frames[0]));
find("");
