// Searching, filtering and sorting. The report reads whole without it.
"use strict";

for (const index of document.querySelectorAll(".index")) {
  const [search, status, count] = index.querySelectorAll("input, select, output");
  const { tHead: head, tBodies: [body] } = index.querySelector("table");
  const rows = [...body.rows];
  const textOf = (row, column) => row.cells[column].textContent;
  const titles = [...head.rows[0].cells];
  const statusColumn = titles.findIndex((title) => title.textContent === status.ariaLabel);
  const words = new Map(rows.map((row) => [row, [...row.cells].map((cell) => cell.textContent).join("\n").toLowerCase()]));

  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    for (const row of rows) {
      row.hidden = !words.get(row).includes(wanted) || (status.value !== "" && textOf(row, statusColumn) !== status.value);
    }
    count.value = `${rows.filter((row) => !row.hidden).length} / ${rows.length}`;
  };
  for (const name of new Set(rows.map((row) => textOf(row, statusColumn)))) status.add(new Option(name));
  search.oninput = status.oninput = filter;
  filter();

  // A run that failed has no figure, and sorts below all that have one. Empty cells stay last.
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const figureOf = (text) => (Number.isNaN(parseFloat(text)) ? -1 : parseFloat(text));
  titles.forEach((title, column) => {
    const compare = title.classList.contains("number") ? (a, b) => figureOf(a) - figureOf(b) : byName;
    title.tabIndex = 0;
    title.onkeydown = (event) => event.key === "Enter" && title.click();
    title.onclick = () => {
      const sign = title.ariaSort === "ascending" ? -1 : 1;
      for (const other of titles) other.ariaSort = null;
      title.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = rows.map((row) => [textOf(row, column), row]);
      keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
      body.replaceChildren(...keyed.map(([, row]) => row));
    };
  });

  index.querySelector(".controls").hidden = false;
  index.showAll = () => {
    search.value = status.value = "";
    filter();
  };
}

// A link shows its target, even if that is folded or filtered out.
document.addEventListener("click", (event) => {
  const target = document.getElementById(event.target.closest("a")?.getAttribute("href").slice(1));
  target?.closest("details")?.setAttribute("open", "");
  if (target?.hidden) target.closest(".index").showAll();
});

window.addEventListener("beforeprint", () => {
  for (const evidence of document.querySelectorAll("li > details")) evidence.open = true;
});
