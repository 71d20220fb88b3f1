// The figures at the top of the page.

const GROUPS = {
  text: "Kept as text",
  frames: "Drawn in frames",
  shaken: "Shaken out",
  summary: "Summarised",
  other: "Prompt, tools, guide, other",
};

function showFigures({ report, dollars, blocks }) {
  const chars = blocks.reduce((sum, block) => sum + block.chars, 0);
  const share = (part, whole) => `${Math.round((100 * part) / (whole || 1))}%`;
  const money = (amount) => `$${amount.toFixed(dollars.after < 0.1 ? 4 : 2)}`;
  const figures = [
    [
      `${figure(report.tokens_before)} → ${figure(report.tokens_after)}`,
      `estimated tokens, ${share(report.tokens_before - report.tokens_after, report.tokens_before)} fewer`,
    ],
    [figure(report.frames), `frame${report.frames === 1 ? "" : "s"}, for ${figure(report.frame_tokens)} tokens`],
    [figure(report.lost_chars), `of ${figure(chars)} characters out of sight`],
  ];
  const lost = report.lost_attachments;
  if (lost) figures.push([figure(lost), `${lost === 1 ? "image or file" : "images or files"} out of sight`]);
  if (dollars)
    figures.push([`${money(dollars.before)} → ${money(dollars.after)}`, "a request, uncached, at list prices"]);
  for (const [value, meaning] of figures) {
    byId("figures").append(element("div", "card", element("strong", "", value), element("span", "quiet", meaning)));
  }
  const facts = [report.model, `${report.format} format`, report.shape && `${report.shape} shape`];
  byId("facts").textContent = [...facts, `budget ${figure(report.budget)}`].filter(Boolean).join(" · ");
  byId("warnings").append(...report.warnings.map((warning) => element("li", "", warning)));
}

function showSplit({ report, split }) {
  const rows = Object.entries(split).filter(([group, row]) => group !== "summary" || row.blocks);
  const widest = Math.max(report.tokens_before, report.tokens_after, 1);
  const percent = (tokens) => `${(100 * Math.max(0, tokens)) / widest}%`;
  for (const [when, name] of [
    ["before", "Before"],
    ["after", "After"],
  ]) {
    const bar = element("div", "bar");
    for (const [group, row] of rows) {
      const part = bar.appendChild(element("i", group));
      part.style.width = percent(row[when]);
      part.title = `${GROUPS[group]}: ${figure(row[when])}`;
    }
    if (when === "after" && report.budget <= widest) {
      bar.appendChild(element("b", report.budget > widest * 0.85 ? "near-end" : "", "budget")).style.left = percent(
        report.budget,
      );
    }
    byId("bars").append(element("span", "quiet", name), bar);
  }
  const line = (name, ...values) => element("tr", "", name, ...values.map((value) => element("td", "", value)));
  for (const [group, row] of rows) {
    const name = element("th", "", element("i", `swatch ${group}`), GROUPS[group]);
    byId("split").append(
      line(name, group === "other" ? "" : figure(row.blocks), figure(row.before), figure(row.after)),
    );
  }
  const totals = [data.blocks.length, report.tokens_before, report.tokens_after];
  byId("split").append(line(element("th", "", "In all"), ...totals.map(figure)));
  const savings = Object.entries(report.savings).filter(([, tokens]) => tokens);
  byId("savings").textContent = savings.length
    ? `Tokens saved: ${savings.map(([step, tokens]) => `${step} ${figure(tokens)}`).join(", ")}.`
    : "Nothing had to change.";
}

showFigures(data);
showSplit(data);
