// The Reset and Retire buttons.

import { post, Refusal } from "./api.js";
import { shownName } from "./detail.js";
import { byId, show } from "./dom.js";
import { printable } from "./format.js";
import { linkTo } from "./route.js";

const ACTIONS = {
  reset: [
    "Reset",
    "Its alarms end, its evidence is dropped and it is judged afresh. Do this after swapping " +
      "the device: a stream that learns its baseline learns it again from what comes next.",
  ],
  retire: [
    "Retire",
    "Its alarms end, and it is forgotten with any baseline that it has learned. Do this when " +
      "the device is gone: if it sends again, it comes back as a new stream.",
  ],
};

export function offerActions(refresh) {
  byId("confirm-cancel").addEventListener("click", () => byId("confirm").close());
  for (const action of Object.keys(ACTIONS)) {
    byId(action).addEventListener("click", () => askFirst(action, shownName(), refresh));
  }
}

/** The name is fixed here, since the page behind the dialog may move on to another stream. */
function askFirst(action, name, refresh) {
  const [verb, consequence] = ACTIONS[action];
  show(byId("confirm-title"), `${verb} “${printable(name)}”?`);
  show(byId("confirm-text"), consequence);
  show(byId("confirm-error"));
  show(byId("confirm-go"), verb);
  byId("confirm-go").onclick = async () => {
    try {
      await post(action, { name });
    } catch (error) {
      const refused = error instanceof Refusal;
      show(
        byId("confirm-error"),
        refused ? `Refused: ${error.message}.` : "The daemon did not answer.",
      );
      return;
    }
    byId("confirm").close();
    location.hash = action === "retire" ? "" : linkTo(name);
    refresh();
  };
  byId("confirm").showModal();
}
