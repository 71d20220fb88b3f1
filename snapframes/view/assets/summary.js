// The figures at the top of the page.

const PLACES = {
  text: "Kept as text",
  frames: "Drawn in frames",
  removed: "Removed",
  other: "Prompt, tools and the rest",
};

function showFigures({ report, dollars, blocks, in_sight }) {
  const chars = sum(blocks, (block) => block.chars);
  const saved = report.tokens_before - report.tokens_after;
  const share = (part, whole) => `${Math.floor((100 * part) / (whole || 1))}%`;
  const money = (amount) => `$${amount.toFixed(Math.min(dollars.before, dollars.after) < 0.1 ? 4 : 2)}`;
  const card = (value, meaning) =>
    element("div", "card", element("strong", "", value), element("span", "quiet", meaning));
  const change = saved
    ? `${share(Math.abs(saved), report.tokens_before)} ${saved > 0 ? "fewer" : "more"}`
    : "unchanged";
  const whose = data.first_block > 1 ? ` from #${data.first_block} on` : "";
  const files = report.lost_attachments ? ` and ${counted(report.lost_attachments, "attachment")}` : "";
  const removed = `${report.lost_chars === 1 ? "character" : "characters"}${files} removed${whose}`;
  byId("figures").append(
    card(`${figure(report.tokens_before)} → ${figure(report.tokens_after)}`, `estimated tokens, ${change}`),
    card(counted(report.frames, "frame"), `for ${counted(report.frame_tokens, "token")}`),
    card(`${in_sight} in sight`, `of ${counted(chars, "character")}${whose}`),
    linkAfresh({ tab: "removed" }, card(figure(report.lost_chars), removed)),
  );
  if (dollars) {
    byId("figures").append(card(`${money(dollars.before)} → ${money(dollars.after)}`, "a request, uncached"));
  }
  const shapes = Object.keys(report.shapes);
  const facts = [report.model, `${report.format} format`, `budget ${figure(report.budget)}`];
  if (shapes.length) facts.push(`${shapes.length > 1 ? "shapes" : "shape"} ${shapes.join(", ")}`);
  byId("facts").textContent = facts.join(" · ");
  byId("warnings").append(...report.warnings.map((warning) => element("li", "", visible(warning))));
}

function showSplit({ report, split }) {
  const rows = Object.entries(split);
  const widest = Math.max(report.tokens_before, report.tokens_after, 1);
  const percent = (tokens) => `${(100 * Math.max(0, tokens)) / widest}%`;
  for (const [when, name] of Object.entries({ before: "Before", after: "After" })) {
    const bar = element("div", "bar");
    for (const [place, row] of rows) {
      const part = bar.appendChild(element("i", place));
      part.style.width = percent(row[when]);
      part.title = `${PLACES[place]}: ${figure(row[when])}`;
    }
    if (when === "after" && report.budget <= widest) {
      const line = bar.appendChild(element("b", report.budget > widest * 0.75 ? "near-end" : "", "budget"));
      line.style.left = percent(report.budget);
    }
    byId("bars").append(element("span", "quiet", name), bar);
  }
  const line = (name, ...values) => element("tr", "", name, ...values.map((value) => element("td", "", value)));
  for (const [place, row] of rows) {
    const name = element("th", "", element("i", `swatch ${place}`), PLACES[place]);
    if (place === "removed" && row.after) name.append(element("span", "quiet", ", and what replaces it"));
    const cut = data.blocks.filter((block) => block.place === place && block.fate === "cut").length;
    if (cut) name.append(element("span", "quiet", `, ${figure(cut)} of them cut`));
    const blocks = place === "other" || (row.after && !row.blocks) ? "" : figure(row.blocks);
    byId("split").append(line(name, blocks, figure(row.before), figure(row.after)));
  }
  const totals = [data.blocks.length, report.tokens_before, report.tokens_after];
  byId("split").append(line(element("th", "", "In all"), ...totals.map(figure)));
}

showFigures(data);
showSplit(data);
