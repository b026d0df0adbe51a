{
  const table = document.getElementById("cases");
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const texts = new Map(rows.map((row) => [row, [...row.cells].map((c) => c.textContent).join(" ").toLowerCase()]));

  document.getElementById("filter").addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => texts.get(row).includes(word));
    document.getElementById("shown").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  });

  const collator = new Intl.Collator("en", { numeric: true });
  const valueOf = (cell) => Number(cell.dataset.value.replace("inf", "Infinity"));
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((first, second) => {
        const [a, b] = [first.cells[column], second.cells[column]];
        if (!("value" in a.dataset)) return sign * collator.compare(a.textContent, b.textContent);
        // Empty cells go last either way.
        return isNaN(valueOf(a)) - isNaN(valueOf(b)) || sign * (valueOf(a) - valueOf(b)) || 0;
      });
      body.replaceChildren(...rows);
    });
  });
}
