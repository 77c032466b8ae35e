// The controls of a list that the daemon narrows down: a search, a filter and "Show more".

import { byId, element, icon, show } from "./dom.js";
import * as format from "./format.js";
import { filter, setFilter } from "./route.js";

const ROWS_A_STEP = 100;

export class Listing {
  /**
   * `prefix` starts the ids of its elements and its search's key in the address. `key` is the
   * filter's name in the API, and `choices` gives each of its values a state to look like.
   */
  constructor({ prefix, key, choices }, refresh) {
    Object.assign(this, { prefix, key, choices, limit: ROWS_A_STEP });
    const narrowDown = (name, value) => {
      setFilter(name, value);
      this.limit = ROWS_A_STEP;
      refresh();
    };
    const search = this.part("search");
    search.value = filter(search.id);
    search.addEventListener("input", () => narrowDown(search.id, search.value));
    for (const [choice, state] of Object.entries(choices)) {
      const button = element("button", { id: `only-${choice}`, "data-tone": state });
      button.addEventListener("click", () => narrowDown(key, this.chosen === choice ? "" : choice));
      this.part("filters").append(button);
    }
    this.part("more").addEventListener("click", () => {
      this.limit *= 2;
      refresh();
    });
  }

  part(name) {
    return byId(this.prefix + name);
  }

  get chosen() {
    return Object.hasOwn(this.choices, filter(this.key)) ? filter(this.key) : "";
  }

  get isNarrowed() {
    return Boolean(this.part("search").value.trim() || this.chosen);
  }

  query() {
    return { search: this.part("search").value, [this.key]: this.chosen, limit: this.limit };
  }

  /** Without `counts`, they are unknown. */
  show(counts, words, hasMore) {
    for (const [choice, state] of Object.entries(this.choices)) {
      const button = byId(`only-${choice}`);
      button.ariaPressed = String(this.chosen === choice);
      button.classList.toggle("none", !counts?.[choice]);
      show(button, icon(state), element("b", {}, counts ? format.count(counts[choice]) : "?"), choice);
    }
    show(this.part("shown"), words);
    this.part("more").hidden = !hasMore;
  }
}
