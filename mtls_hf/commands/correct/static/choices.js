// What can be done with one label of one word. A choice has a `label` to show and the `change` to ask for.

const MOST = 9;

const RESTRUCTURINGS = [
  {label: "Split the word", typing: "split_word"},
  {label: "Split it within one token", typing: "split_token"},
  {label: "Join with the next word", change: {action: "join_words"}},
  {label: "Start a new sentence here", change: {action: "split_sentence"}},
  {label: "Join with the next sentence", change: {action: "join_sentences"}},
];

function allChoices(sentence, word, column) {
  const forms = sentence.values.form;
  const chances = new Map(sentence.likeliest[column]?.[word - 1] ?? []);
  let others = sentence.offered[column];
  if (column === "head") {
    const numbers = forms.map((_, index) => index + 1).filter(number => number !== word);
    others = [0, ...numbers.sort((a, b) => Math.abs(a - word) - Math.abs(b - word))].map(String);
  } else if (column === "lemma") {
    others = [forms[word - 1], forms[word - 1].toLowerCase()];
  }
  return [...new Set([...chances.keys(), ...others])].map(value => ({
    value,
    label: column === "head" ? forms[value - 1] ?? "the root" : value || "none",
    note: column === "head" && value !== "0" ? `word ${value}` : "",
    chance: chances.get(value),
    change: {action: "set", column, value},
  }));
}

// Without `typed`, the likeliest first. With it, the labels that fit it, and the text itself as a new one.
export function choicesFor(sentence, word, column, typed = "") {
  if (column === "form") return RESTRUCTURINGS;
  const all = allChoices(sentence, word, column), text = typed.trim(), wanted = text.toLowerCase();
  if (!text) return all.slice(0, MOST);
  const distance = ({value, label}) => {
    const names = [value.toLowerCase(), label.toLowerCase(), label === "the root" ? "root" : ""];
    return [
      value === text, names.includes(wanted), names.some(name => name.startsWith(wanted)), names[1].includes(wanted),
    ].indexOf(true);
  };
  const fitting = all.filter(one => distance(one) >= 0).sort((a, b) => distance(a) - distance(b));
  if (column === "head" || fitting[0]?.value === text) return fitting.slice(0, MOST);
  // A tag is completed from its first letters. A lemma or a whole feature is meant as it was typed.
  const own = {value: text, label: text, note: "new", change: {action: "set", column, value: text}};
  const isOpen = !sentence.closed.includes(column) && (column !== "feats" || text.includes("="));
  const few = fitting.slice(0, MOST - 1);
  return isOpen ? [own, ...few] : [...few, own];
}
