const form = document.querySelector("form");
const [button, progress, problem, result, download] = ["button", "progress", ".error", "#result", "#download"].map(
  (selector) => document.querySelector(selector),
);

async function annotated() {
  const body = new FormData(form);
  // Sent as a file, the text keeps its line breaks, which a form would turn into CRLF.
  const text = new Blob([form.elements.data.value]);
  body.set("data", text);
  // A browser may not show a refusal that comes before it has sent everything.
  if (text.size > Number(form.dataset.mostBytes)) {
    throw new Error("The text is too long for this page. Paste a part of it, or give the file to mtls-hf predict.");
  }
  const response = await fetch("view", { method: "POST", body }).catch(() => {
    throw new Error("The server does not answer. Is mtls-hf serve still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (button.disabled) return;
  button.disabled = true;
  progress.hidden = false;
  problem.hidden = download.hidden = true;
  try {
    const { html, conllu } = await annotated();
    result.innerHTML = html; // in which the server has escaped the text
    URL.revokeObjectURL(download.href);
    download.href = URL.createObjectURL(new Blob([conllu], { type: "text/plain;charset=utf-8" }));
    download.hidden = false;
  } catch (error) {
    result.replaceChildren();
    problem.textContent = error.message;
    problem.hidden = false;
  } finally {
    button.disabled = false;
    progress.hidden = true;
  }
});

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  }
});
