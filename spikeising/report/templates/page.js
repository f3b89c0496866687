"use strict";

/** The page holds its data compressed by gzip, in base 64. */
function unpacked(text, type) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream, { headers: { "Content-Type": type } });
}

// The page holds each figure once. This turns the figure and its numbers into downloads.
for (const panel of document.querySelectorAll(".panel")) {
  panel.querySelector("a.figure").href = panel.querySelector("img").src;
  const link = panel.querySelector("a[data-gzip]");
  if (link) {
    unpacked(link.dataset.gzip, "text/csv").blob().then((csv) => {
      link.href = URL.createObjectURL(csv);
    });
  }
}

// A table that is wider than the screen would hide its last columns, so its rows become cards.
for (const frame of document.querySelectorAll(".table")) {
  const table = frame.querySelector("table");
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  for (const row of table.tBodies[0]?.rows ?? []) {
    for (const cell of row.cells) cell.dataset.heading = headings[cell.cellIndex];
  }
  let fittedWidth;
  const fit = () => {
    if (frame.clientWidth === fittedWidth) return;
    fittedWidth = frame.clientWidth;
    frame.classList.remove("stacked");
    frame.classList.toggle("stacked", frame.scrollWidth > frame.clientWidth);
  };
  fit();
  addEventListener("resize", fit);
  addEventListener("toggle", fit, { capture: true });
}

// Closed sections would print empty.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const section of openedForPrint) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of openedForPrint) section.open = false;
});
