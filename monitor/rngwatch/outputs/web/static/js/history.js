// The view of all alarms, active and past, or of all of one stream's.

import { alarmList } from "./alarms.js";
import { get } from "./api.js";
import { byId, reveal, show } from "./dom.js";
import * as format from "./format.js";
import { Listing } from "./listing.js";
import { STATE_OF_KIND } from "./states.js";

let listing;
let latest;

export const historyView = {
  start(refresh) {
    listing = new Listing({ prefix: "history-", key: "kind", choices: STATE_OF_KIND }, refresh);
  },

  async load(name) {
    const answer = await get("alarms", { ...listing.query(), name: name ?? "" });
    return () => {
      latest = { ...answer, name };
      const { alarms, matching, counts, time } = answer;
      const which = listing.query().search ? "first" : "newest";
      const part = alarms.length < matching ? `the ${which} ${format.count(alarms.length)} of ` : "";
      const all = `${format.count(matching)} ${matching === 1 ? "alarm" : "alarms"}`;
      listing.show(counts, matching && `Showing ${part}${all}.`, Boolean(part));
      showAlarms(name, alarmList(alarms, time));
    };
  },

  showUnknown(name) {
    listing.show(null);
    showAlarms(name, latest?.name === name ? alarmList(latest.alarms, null) : []);
  },
};

function showAlarms(name, items) {
  reveal("history");
  show(byId("history-name"), name && `of ${format.printable(name)}`);
  show(byId("all-alarms"), ...items);
}
