// Puts the server's answers on the page. A user's text goes in as text; only the drawing, which is escaped, is HTML.

export const byId = id => document.getElementById(id);

const STATES = {open: "to check", accepted: "accepted", given: "labelled already", faulty: "cannot be read"};
const SCORES = {UPOS: "parts of speech", XPOS: "own tags", UFeats: "features", Lemmas: "lemmas", UAS: "heads",
  LAS: "heads with relations", NER: "names"};
const number = value => value.toLocaleString("en");
const sentences = count => `${number(count)} sentence${count === 1 ? "" : "s"}`;

function element(tag, content, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[content].flat().filter(Boolean));
  return made;
}

export function cellOf(word, column) {
  return byId("drawing").querySelector(`[data-field="${CSS.escape(column)}"] [data-word="${word}"]`);
}

export function showSentence(sentence, keepsScroll, goTo) {
  document.title = `${sentence.file} – mtls-hf`;
  byId("file").textContent = sentence.file;
  Object.assign(byId("done"), {max: sentence.total, value: sentence.done});
  byId("count").textContent = `${number(sentence.done)} of ${number(sentence.total)} done`;
  byId("place").textContent = `Sentence ${number(sentence.index + 1)}`;
  byId("identifier").textContent = sentence.identifier ?? "";
  Object.assign(byId("state"), {textContent: STATES[sentence.state], className: sentence.state});
  const possible = {previous: sentence.index > 0, next: sentence.index + 1 < sentence.total, undo: sentence.canUndo,
    redo: sentence.canRedo, skip: sentence.coming.length > 0, accept: !sentence.fault};
  for (const [id, isPossible] of Object.entries(possible)) byId(id).disabled = !isPossible;

  let word = 1;
  byId("text").dir = sentence.isRightToLeft ? "rtl" : "ltr";
  byId("text").replaceChildren(...(sentence.tokens ?? []).flatMap(([form, count, isSpaced]) => {
    const token = element("span", form);
    Object.assign(token.dataset, {word, last: (word += count) - 1});
    return isSpaced ? [token, " "] : [token];
  }));
  byId("notes").replaceChildren(...(sentence.notes ?? []).map(note => element("div", note)));

  if (!keepsScroll) scrollTo(0, 0);
  const scrolled = byId("drawing").firstElementChild?.scrollLeft;
  byId("drawing").innerHTML = sentence.drawing ?? "";
  if (sentence.fault) byId("drawing").append(element("p", sentence.fault, {className: "error"}));
  else if (keepsScroll) byId("drawing").firstElementChild.scrollLeft = scrolled;
  byId("problem").textContent = sentence.problems?.[0]?.message ?? "";
  byId("panel").querySelector(".bar").hidden = byId("choices").hidden = Boolean(sentence.fault);

  byId("coming-title").textContent = !sentence.coming.length ? "No other sentence is left to check"
    : sentence.isRanked ? "Next, those that teach most" : "Next";
  byId("coming").replaceChildren(...sentence.coming.map(({index, text}) => element(
    "button", [element("span", number(index + 1), {className: "faint"}), element("bdi", text)], {onclick: () => goTo(index)},
  )));
}

export function showCursor(sentence, word, column) {
  for (const old of document.querySelectorAll(".here, .cursor, .parent")) old.classList.remove("here", "cursor", "parent");
  for (const own of byId("drawing").querySelectorAll(`:is(.word, g)[data-word="${word}"]`)) own.classList.add("here");
  cellOf(sentence.values.head?.[word - 1] | 0, "form")?.classList.add("parent");
  const token = [...byId("text").children].find(one => word <= one.dataset.last), cell = cellOf(word, column);
  token.classList.add("here");
  byId("text").scrollTop = token.offsetTop - token.offsetHeight;
  cell.classList.add("cursor");
  cell.style.scrollMarginBottom = `${byId("panel").offsetHeight + 12}px`;
  cell.scrollIntoView({block: "nearest", inline: "nearest"});
  const title = sentence.titles[column];
  byId("subject").replaceChildren(column === "form" ? "The word " : `The ${title} of `, element("bdi", sentence.values.form[word - 1]));
  byId("editor").placeholder = {form: "To split it, put spaces in it", head: "Type a word or its number"}[column] ?? "Type another";
}

// `picked` is the one that Enter takes while the user types. Digits are then text, so they are not shown as keys.
export function showChoices(choices, present, picked, take) {
  byId("choices").replaceChildren(...choices.map((choice, index) => {
    const percent = Math.round(100 * choice.chance);
    const note = [choice.note, typeof choice.chance === "number" && `${percent || "<1"} %`].filter(Boolean).join(" · ");
    const parts = [picked === null && element("kbd", `${index + 1}`), element("bdi", choice.label),
      note && element("span", note, {className: "faint"})];
    const className = [choice.value === present && "present", index === picked && "picked"].filter(Boolean).join(" ");
    // Without the focus, since losing it would close the editor and redraw this button before the click.
    return element("button", parts, {className, tabIndex: -1, onmousedown: event => event.preventDefault(), onclick: () => take(choice)});
  }));
}

export function showMessage(text, isError = true) {
  Object.assign(byId("message"), {textContent: text, hidden: !text, className: isError ? "error" : ""});
}

export function showSaved(text, isError = false) {
  Object.assign(byId("saved"), {textContent: text, className: isError ? "unsaved" : "faint"});
}

export function showLearning({stage, share, error, round, learned, held, scores, folder}) {
  const figures = Object.entries(scores).map(([name, score]) => `${SCORES[name] ?? name} ${Math.round(score)} %`);
  const judged = figures.length ? `Its score on ${sentences(held)}, when they are held back: ${figures.join(", ")}.`
    : learned < 5 ? "It is scored once five are accepted." : "";
  const news = round ? `Learned ${folder} from ${sentences(learned)}.` : "";
  byId("learning-text").textContent = stage ? `${stage === "Scoring" ? news : ""} ${stage}… You can go on working.`
    : error || (news && `${news} ${judged}`);
  byId("learning").hidden = !(stage || error || round);
  byId("learning").classList.toggle("error", Boolean(error));
  byId("learned").hidden = !stage;
  if (share === null) byId("learned").removeAttribute("value");
  else byId("learned").value = share;
  byId("learn").firstChild.textContent = stage ? "Stop learning " : "Learn ";
}
