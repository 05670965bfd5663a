// The cursor, the keys and the requests. The server holds all else, so a reload loses nothing.

import {choicesFor} from "./choices.js";
import {byId, cellOf, showChoices, showCursor, showLearning, showMessage, showSaved, showSentence} from "./show.js";

const KEY = new URLSearchParams(location.search).get("key") ?? "";
const SAVING = ["set", "accept", "undo", "redo", "distrust", "split_word", "split_token", "join_words", "split_sentence", "join_sentences"];
const editor = byId("editor"), drawing = byId("drawing"), question = byId("question");

let sentence = null, learning = {stage: "", round: 0}, word = 1, column = "";
let typing = null;  // while the editor is open: the picked choice, and for a word how it is to be split
let settled = new Set();  // the labels of this sentence that the user has chosen, which no longer stand out
let queue = Promise.resolve(), waiting = 0, moving = 0, failures = 0, poll = null;
const visited = [];

// Requests

async function post(request) {
  const headers = {"Content-Type": "application/json", "X-Key": KEY};
  const response = await fetch("act", {method: "POST", headers, body: JSON.stringify(request)}).catch(() => {
    throw new Error("mtls-hf correct is not running. Start it again: all earlier changes are in the file.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Requests go one at a time. Labels can be typed ahead, but nothing acts on a sentence that is not yet in sight.
function ask(request, {isQuiet = false} = {}) {
  const moves = !isQuiet && !["set", "learn", "stop"].includes(request.action), failuresSoFar = failures;
  const saves = SAVING.includes(request.action);
  waiting += 1;
  moving += moves;
  document.body.ariaBusy = "true";
  if (saves) showSaved("Saving…");
  queue = queue.then(async () => {
    try {
      if (failures > failuresSoFar || (isQuiet && waiting > 1)) return;
      const answer = await post({index: sentence?.index ?? -1, version: sentence?.version ?? "", ...request});
      // Changes that were asked for meanwhile are meant for what is on the page.
      if (isQuiet && (waiting > 1 || typing)) return;
      failures += Boolean(answer.refusal);
      if (!isQuiet) showMessage(answer.refusal ? `${answer.isConflict ? "Not saved. " : ""}${answer.refusal}` : "");
      if (saves) showSaved(answer.refusal ? "Not saved" : "Saved", Boolean(answer.refusal));
      const isSurprise = isQuiet && answer.sentence.version !== sentence.version;
      receive(answer, request);
      if (isSurprise) await drawAttention();
    } catch (error) {
      failures += 1;
      showMessage(error.message);
      if (saves) showSaved("Not saved", true);
    } finally {
      moving -= moves;
      if (!(waiting -= 1)) document.body.ariaBusy = "false";
    }
  });
}

// The keys rest for a moment, or labels that have just arrived could be accepted unseen.
async function drawAttention() {
  showMessage("This sentence has new labels.", false);
  moving += 1;
  await new Promise(resolve => setTimeout(resolve, 800));
  moving -= 1;
}

function receive(answer, request) {
  const old = sentence, isSame = old?.index === (sentence = answer.sentence).index;
  if (!isSame && old) visited.push(old.index);
  if (!isSame || `${old.values?.form}` !== `${sentence.values?.form}`) settled = new Set();
  history.replaceState(null, "", `#${sentence.index + 1}`);
  showSentence(sentence, isSame, goTo);
  if (sentence.asksAboutLabels) question.showModal();
  else question.close();
  if (request.action === "accept" && isSame && !answer.refusal) showMessage("That was the last sentence to check.", false);
  if (sentence.fault) return follow(answer.learning);
  for (const place of settled) settle(...JSON.parse(place));
  if (!sentence.columns.includes(column)) column = sentence.columns[1];
  if (!isSame || old.fault || old.asksAboutLabels) [word, column] = places().find(needsLook) ?? [1, sentence.columns[1]];
  const problem = request.action === "accept" && answer.refusal && sentence.problems[0];
  if (problem) ({word, column} = problem);
  word = Math.min(word, sentence.values.form.length);
  showCursor(sentence, word, column);
  offer();
  follow(answer.learning);
}

// Shows how learning goes, and its labels once it is done.
function follow(report) {
  const isNew = learning.stage && report.round !== learning.round;
  showLearning(learning = report);
  clearTimeout(poll);
  if (isNew) ask({action: "show"}, {isQuiet: true});
  if (report.stage) poll = setTimeout(() => post({action: "progress"}).then(
    answer => follow(answer.learning), error => showLearning(learning = {...report, stage: "", error: error.message}),
  ), 500);
}

function goTo(index) {
  if (index >= 0) ask({action: "show", index});
}

// The cursor

// Row by row, as one checks all tags before the heads.
function places() {
  return sentence.columns.slice(1).flatMap(name => sentence.values.form.map((_, index) => [index + 1, name]));
}

function needsLook([at, name]) {
  const isExpected = sentence.state === "open" && ["upos", "head", "deprel", "lemma"].includes(name);
  return cellOf(at, name).matches(isExpected ? ".doubt, .broken, .blank" : ".doubt, .broken");
}

function moveTo(at, name) {
  closeEditor();
  [word, column] = [Math.max(1, Math.min(at, sentence.values.form.length)), name ?? column];
  showCursor(sentence, word, column);
  offer();
}

function moveToDoubt(step) {
  const all = step > 0 ? places() : places().reverse();
  const here = all.findIndex(([at, name]) => at === word && name === column);
  const found = all.slice(here + 1).find(needsLook);
  if (found) moveTo(...found);
  return Boolean(found);
}

function settle(at, name) {
  settled.add(JSON.stringify([at, name]));
  cellOf(at, name)?.classList.remove("doubt");
  const isSure = ["head", "deprel"].every(own => !cellOf(at, own)?.matches(".doubt"));
  if (isSure) drawing.querySelector(`g[data-word="${at}"]`)?.classList.remove("doubt");
}

// Changing a label

const present = () => sentence.values[column][word - 1];
const choices = () => choicesFor(sentence, word, column, typing ? editor.value : "");

function offer() {
  showChoices(choices(), present(), typing && (column === "form" ? Number(typing.split === "split_token") : typing.picked), take);
}

function take(choice) {
  if (!choice || moving) return;
  if (choice.typing) return openEditor(typing ? editor.value : present(), choice.typing);
  const {change} = choice, wasBlank = !present() && change.value;
  if (change.action === "set") settle(word, change.column);
  ask({...change, word});
  moveTo(word + Boolean(wasBlank && change.column === column));
}

function openEditor(text, split = "split_word") {
  typing = {picked: 0, split};
  editor.value = text;
  editor.focus({preventScroll: true});
  if (column !== "form" && column !== "feats") editor.select();
  offer();
}

function closeEditor() {
  typing = null;
  editor.value = "";
  drawing.focus({preventScroll: true});
}

function finishTyping() {
  if (column === "form") take({change: {action: typing.split, value: editor.value}});
  else if (editor.value.trim() || typing.picked) take(choices()[typing.picked]);
  else moveTo(word);
}

// Keys

const COMMANDS = {
  accept: () => sentence.fault || ask({action: "accept"}),
  skip: () => ask({action: "skip"}),
  undo: () => ask({action: "undo"}),
  redo: () => ask({action: "redo"}),
  previous: () => goTo(sentence.index - 1),
  next: () => goTo(sentence.index + 1),
  learn: () => ask({action: learning.stage ? "stop" : "learn"}),
  back: () => visited.length && (goTo(visited.pop()), queue = queue.then(() => visited.pop())),
  trust: () => ask({action: "trust"}),
  distrust: () => ask({action: "distrust"}),
  find: () => byId("find").focus(),
};

// By the key's place where its letter is not Latin, so that any keyboard layout will do.
function commandOf(event) {
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
  if (event.altKey) return !event.ctrlKey && {l: "learn", b: "back", g: "find"}[letter];
  if (event.key === "Enter") return event.ctrlKey || event.metaKey ? "accept" : event.shiftKey && "skip";
  if (event.ctrlKey || event.metaKey) return {z: event.shiftKey ? "redo" : "undo", y: "redo"}[letter];
  return {PageUp: "previous", PageDown: "next"}[event.key];
}

// Each of these two says whether it has dealt with the key.
function keyInEditor(event) {
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.key === "Escape") moveTo(word);
  else if (event.key === "Enter" || event.key === "Tab") {
    const before = word;
    finishTyping();
    if (event.key === "Tab" && word === before && !typing) moveToDoubt(1);
    if (commandOf(event) === "accept" && !typing && !moving) COMMANDS.accept();
  } else if (step) {
    typing.picked = (typing.picked + step + choices().length) % (choices().length || 1);
    offer();
  } else return false;
  return true;
}

function keyInDrawing(event) {
  const along = {ArrowRight: 1, ArrowLeft: -1, End: Infinity, Home: -Infinity}[event.key];
  const down = {ArrowDown: 1, ArrowUp: -1}[event.key], digit = /^Digit([1-9])$/.exec(event.code)?.[1] ?? /^[1-9]$/.exec(event.key)?.[0];
  const isLetter = [...event.key].length === 1 || ["Dead", "Process"].includes(event.key);
  const startsLemma = column === "lemma" && /^\p{L}$/u.test(event.key);  // French and Czech have letters on the digits' keys
  if (event.metaKey || (event.altKey ? !isLetter : event.ctrlKey)) return false;  // Alt may type a letter
  if (along) moveTo(word + (sentence.isRightToLeft && Number.isFinite(along) ? -along : along));
  else if (down) moveTo(word, sentence.columns[sentence.columns.indexOf(column) + down]);
  else if (event.key === "Tab") return moveToDoubt(event.shiftKey ? -1 : 1);  // after the last, on to the buttons
  else if (digit && !startsLemma && !event.altKey && (!event.shiftKey || event.key === digit)) take(choices()[digit - 1]);
  else if (["Enter", " ", "F2"].includes(event.key)) openEditor(column === "head" ? "" : present());
  else if (column === "form") return false;
  else if (["Delete", "Backspace"].includes(event.key)) take({change: {action: "set", column, value: ""}});
  else {
    // The browser then types the key into the editor, so that accents and input methods work.
    if (isLetter) openEditor("");
    return false;
  }
  return true;
}

document.addEventListener("keydown", event => {
  if (!sentence || question.open || event.isComposing || event.target === byId("find")) return;
  const command = !typing && commandOf(event);
  if (command) {
    event.preventDefault();
    if (!moving && !(event.repeat && command === "accept")) COMMANDS[command]();
  } else if (!moving && !sentence.fault && !event.target.matches("button")) {
    if (typing ? keyInEditor(event) : keyInDrawing(event)) event.preventDefault();
  } else if (event.key === "Escape") drawing.focus({preventScroll: true});
});

// The mouse, the two text boxes, and the window

for (const [name, command] of Object.entries(COMMANDS)) {
  if (!byId(name)?.matches("button")) continue;
  byId(name).onclick = () => {
    closeEditor();
    if (sentence && !moving) command();
  };
}

for (const area of [drawing, byId("text")]) {
  area.onmousedown = event => (event.shiftKey || typing) && event.preventDefault();
  area.onclick = event => {
    const target = event.target.closest("[data-word]"), at = Number(target?.dataset.word);
    if (!target || moving) return;
    const field = target.matches("g") ? "deprel" : target.closest("[data-field]")?.dataset.field;
    if ((event.shiftKey || typing && column === "head") && sentence.values.head) {
      take({change: {action: "set", column: "head", value: `${at === word ? 0 : at}`}});
    } else moveTo(at, sentence.columns.includes(field) ? field : column);
  };
}
drawing.ondblclick = () => sentence.fault || moving || openEditor(column === "head" ? "" : present());

editor.onfocus = () => typing || openEditor(column === "form" ? present() : "");
editor.oninput = () => {
  if (typing) typing.picked = 0;
  offer();
};
editor.onblur = () => {
  if (!typing || !document.hasFocus()) return;  // a look at a dictionary in another window keeps what was typed
  typing = null;
  editor.value = "";
  offer();
};

byId("find").onkeydown = ({key, target}) => {
  const text = target.value.trim();
  if (key === "Enter" && /^[1-9]\d{0,8}$/.test(text)) goTo(text - 1);
  else if (key === "Enter" && text) ask({action: "find", value: text});
  if (key === "Enter" || key === "Escape") drawing.focus({preventScroll: true});
};
question.onclose = () => sentence.asksAboutLabels ? question.showModal() : drawing.focus({preventScroll: true});
byId("coming").onclick = () => drawing.focus({preventScroll: true});

const inAddress = () => (Number.parseInt(location.hash.slice(1, 10)) || 0) - 1;
addEventListener("hashchange", () => goTo(inAddress()));
addEventListener("focus", () => sentence && ask({action: "show"}, {isQuiet: true}));
addEventListener("beforeunload", event => byId("saved").textContent === "Saving…" && event.preventDefault());

drawing.focus({preventScroll: true});
ask({action: "show", index: inAddress()});
