// The Reset and Retire buttons.

import { post, Refusal } from "./api.js";
import { byId, show } from "./dom.js";
import { printable } from "./format.js";

const ACTIONS = {
  reset: {
    verb: "Reset",
    doing: "Resetting…",
    done: "was reset, and is judged afresh.",
    consequence:
      "Its alarms end, its evidence is dropped and it is judged afresh. Do this after swapping " +
      "the device: a stream that learns its baseline learns it again from what comes next.",
  },
  retire: {
    verb: "Retire",
    doing: "Retiring…",
    done: "was retired.",
    consequence:
      "Its alarms end, and it is forgotten with any baseline that it has learned. Do this when " +
      "the device is gone: if it sends again, it comes back as a new stream.",
  },
};
const BURN_IN_ACTIONS = {
  reset: {
    ...ACTIONS.reset,
    done: "was reset. Its verdict in the burn-in stays.",
    consequence:
      "Its alarms end, but its verdict in the burn-in stays: a unit that has failed still " +
      "fails. Test a replacement under another name, or in another run.",
  },
  retire: {
    ...ACTIONS.retire,
    done: "was retired. It stays in the burn-in's tray and report.",
    consequence:
      "Its alarms end and it leaves the list of streams, but it stays in the burn-in's tray " +
      "and report: a unit that has failed still fails, and one that sends no more has stalled.",
  },
};
const DONE_SHOWN_MS = 8000;

let target = null; // the stream that is on the screen, while the daemon vouches for it
let asked = null; // the one that the dialog is about
let words = ACTIONS;
let isBusy = false;
let doneTimer;

export function startActions(refresh) {
  byId("confirm-cancel").addEventListener("click", () => byId("confirm").close());
  for (const action of Object.keys(ACTIONS)) {
    byId(action).addEventListener("click", () => askFirst(action, refresh));
  }
}

/** Say what the actions do to a unit of a burn-in, or to a plain stream. */
export function wordActions(isBurnIn) {
  words = isBurnIn ? BURN_IN_ACTIONS : ACTIONS;
}

/** Aim the buttons at a stream, or with null, turn them off. */
export function aimActions(name) {
  target = name;
  for (const action of Object.keys(ACTIONS)) byId(action).disabled = name === null;
  byId("confirm-go").ariaDisabled = String(isBusy || target !== asked);
}

function askFirst(action, refresh) {
  const { verb, consequence } = words[action];
  asked = target;
  aimActions(target);
  show(byId("confirm-title"), `${verb} “${printable(asked)}”?`);
  show(byId("confirm-text"), consequence);
  show(byId("confirm-error"));
  show(byId("confirm-go"), verb);
  byId("confirm-go").onclick = async () => {
    if (isBusy || target !== asked) return;
    await act(action, asked);
    refresh();
  };
  byId("confirm").showModal();
}

async function act(action, name) {
  const { verb, doing, done } = words[action];
  setBusy(true, doing);
  try {
    await post(action, { name });
    byId("confirm").close();
    announce(`“${printable(name)}” ${done}`);
  } catch (error) {
    const problem =
      error instanceof Refusal
        ? `Refused: ${error.message}.`
        : "The daemon did not answer, so this may or may not have been done.";
    if (byId("confirm").open) show(byId("confirm-error"), problem);
    else announce(problem);
  }
  setBusy(false, verb);
}

function setBusy(busy, label) {
  isBusy = busy;
  aimActions(target);
  show(byId("confirm-go"), label);
  show(byId("confirm-cancel"), busy ? "Close" : "Cancel");
}

function announce(text) {
  show(byId("done"), text);
  clearTimeout(doneTimer);
  doneTimer = setTimeout(() => show(byId("done")), DONE_SHOWN_MS);
}
