// The page holds each figure once, and its numbers compressed. This turns them into downloads.
for (const panel of document.querySelectorAll(".panel")) {
  panel.querySelector("a.figure").href = panel.querySelector("img").src;
  const link = panel.querySelector("a[data-gzip]");
  if (link) {
    const bytes = Uint8Array.from(atob(link.dataset.gzip), (letter) => letter.charCodeAt(0));
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    new Response(text, { headers: { "Content-Type": "text/csv" } }).blob().then((csv) => {
      link.href = URL.createObjectURL(csv);
    });
  }
}
