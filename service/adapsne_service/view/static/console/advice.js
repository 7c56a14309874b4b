// The gateway's messages name options as Python does. Here each one becomes a link to its control in the form.
import { button, h } from "../job/dom.js";
import { LABELS } from "./options.js";

const NAMES = Object.keys(LABELS).join("|");
const QUOTED = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;
const OPTION = String.raw`\b(?<pass>pass )?(?<name>${NAMES})=(?<value>${QUOTED}|[\w.]*\w)|\b(?<subject>evaluate)(?= needs)`;
// The user's own text comes in quotes, and stays.
const PART = new RegExp(String.raw`(?<!\w)(?:${QUOTED})|\x60(?<command>[^\x60]+)\x60|${OPTION}`, "g");

/** `showOption` is given the option's name, and its value without the quotes, which may be a column. */
export function advice(message, showOption) {
  const parts = [];
  let end = 0;
  for (const { 0: text, index, groups } of message.matchAll(PART)) {
    const { command, pass, value, subject, name = subject } = groups;
    parts.push(message.slice(end, index), pass && "use ");
    if (name) parts.push(button(".link", LABELS[name], () => showOption(name, value?.slice(1, -1))));
    else parts.push(command ? h("code", command) : text);
    end = index + text.length;
  }
  return [parts, message.slice(end)];
}
